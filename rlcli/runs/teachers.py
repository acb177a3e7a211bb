"""A stage's demonstrations: those that were read, or those that its expert plays."""

from dataclasses import fields
from typing import Any

from rlcli.compiler.conditions import Condition
from rlcli.compiler.pipeline import Pipeline
from rlcli.compiler.stages import StagePlan
from rlcli.demonstrations.episodes import Demonstrations
from rlcli.errors import InputError
from rlcli.policies.card import PolicyCard
from rlcli.policies.foreign import SB3Expert
from rlcli.policies.policy import Policy
from rlcli.policies.snapshot import Snapshot
from rlcli.recipe.environment import Normalize
from rlcli.recipe.evaluation import EPISODE_CAP
from rlcli.runs.checkpoints import Checkpoints
from rlcli.runs.episodes import Player, Transition, as_demonstrations
from rlcli.runs.observer import Observer
from rlcli.runs.state_files import read_state, write_state
from rlcli.seeding import Stream
from rlcli.trust import Imports


def load_expert(plan: StagePlan, imports: Imports) -> Policy | SB3Expert:
    expert, settings = plan.sources.expert, plan.settings.demonstrations
    assert expert and settings
    if expert.kind == "zip":
        return SB3Expert(expert.path, plan.task, settings.deterministic)
    if expert.script:
        unaltered = {
            "algorithm": expert.script.model_dump(),
            "frame_stack": 1,
            "normalize": Normalize.model_validate(False),
        }
        return Policy(Snapshot(PolicyCard(**plan.card.model_dump() | unaltered), {}, {}, {}), imports)
    return Policy(Snapshot.read(expert.path), imports)


def demonstrations_for(
    pipeline: Pipeline, index: int, checkpoints: Checkpoints, observer: Observer
) -> Demonstrations | None:
    """An expert's episodes are played once and kept, since a real robot would not repeat them."""
    plan = pipeline.stages[index]
    if not plan.sources.expert:
        return plan.sources.episodes
    first = next(number for number, stage in enumerate(pipeline.stages) if _conditions(stage) == _conditions(plan))
    if not (folder := checkpoints.folder / (name := f"demonstrations/{first}")).is_dir():
        episodes = _play(pipeline, plan, observer)
        with checkpoints.writing(name) as draft:
            write_state(draft, {field.name: getattr(episodes, field.name) for field in fields(episodes)})
    episodes = Demonstrations(**read_state(folder))
    for problem in plan.settings.algorithm.demonstration_problems(plan.task, episodes):
        raise InputError(plan.document.problem(["demonstrations"], str(problem)))
    return episodes


def _conditions(plan: StagePlan) -> Any:
    environment = plan.settings.environment.model_dump(exclude={"n_envs", "normalize", "frame_stack"})
    return plan.settings.demonstrations, environment, plan.settings.randomization


def _play(pipeline: Pipeline, plan: StagePlan, observer: Observer) -> Demonstrations:
    settings = plan.settings.demonstrations
    assert settings and settings.episodes
    steps: list[Transition] = []
    expert, seed = load_expert(plan, pipeline.imports), pipeline.header.seed
    player = Player(expert, pipeline.imports, seed, settings.deterministic, observer, Stream.RECORDING, steps.append)
    condition = Condition(
        plan.settings.environment,
        plan.settings.randomization,
        None,
        None if plan.task.max_episode_steps else EPISODE_CAP,
    )
    score = player.score("demonstrations", condition, settings.episodes)
    observer.demonstrated(score)
    return as_demonstrations(steps, score.lengths)
