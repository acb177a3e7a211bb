"""Compiles one stage."""

from dataclasses import dataclass, replace
from typing import Any

from rlcli import registry
from rlcli.algorithms.settings import AlgorithmSettings
from rlcli.compiler.checker import Checker
from rlcli.compiler.conditions import Condition, conditions
from rlcli.compiler.handover import handover_problems, inherit, make_card
from rlcli.compiler.sources import Sources, checked_reward, find_sources, fitted_reward, refuse_idle_parts
from rlcli.compiler.varying import refuse_misfits, varies_alike
from rlcli.environments.facts import TaskFacts
from rlcli.environments.formats import HIDDEN
from rlcli.environments.randomization.ranges import Match
from rlcli.policies.card import PolicyCard
from rlcli.recipe.demonstrations import EXPERT_EPISODES
from rlcli.recipe.document import Document
from rlcli.recipe.environment import Environment
from rlcli.recipe.models import Stage
from rlcli.recipe.randomization import validate_randomization
from rlcli.rewards.settings import RewardSettings

_USUAL_LOG_PERIOD = _SHORTEST_EVALUATION_PERIOD = 10_000


@dataclass(frozen=True)
class StagePlan:
    settings: Stage
    task: TaskFacts
    card: PolicyCard
    conditions: dict[str, Condition]
    sources: Sources
    document: Document
    matches: list[Match]

    @property
    def rounded_steps(self) -> int:
        rollout = self.settings.algorithm.rollout_steps(self.task.n_envs) * (self.rounds or 1)
        return -(-self.settings.steps // rollout) * rollout

    @property
    def unit(self) -> str:
        algorithm = self.settings.algorithm
        return "step" if not algorithm.epochs() else "round" if self.rounds else algorithm.epoch_name

    @property
    def rounds(self) -> int | None:
        return self.settings.reward.round_count()

    @property
    def needs_imitation(self) -> bool:
        saved = [self.card.reward.validated()] if self.card.reward else []
        parts = (*self.settings.reward.parts, *saved)
        return self.settings.algorithm.needs_imitation or any(part.needs_imitation for part in parts)

    @property
    def sees_task_reward(self) -> bool:
        """Whether the task's reward may choose the `best` checkpoint."""
        return not (self.settings.demonstrations or self.sources.saved)


def checked_algorithm(document: Document, checker: Checker) -> AlgorithmSettings | None:
    written: Any = document.get("algorithm")
    name = registry.plain_name(written.get("name")) if isinstance(written, dict) and written.get("name") else None
    if checker.blind and name and name not in registry.algorithms.names():
        checker.cannot_verify(f"the algorithm {name} and its settings")
        return None
    return checker.validated(registry.algorithms.validate, written, document, "algorithm")


def compile_stage(
    document: Document, checker: Checker, policy: PolicyCard | None, before: StagePlan | None, earlier: list[PolicyCard]
) -> StagePlan | None:
    """`policy` is the one that the stage starts from. Gives None if the stage has faults or cannot be verified."""
    document = inherit(document, policy) if policy else document
    # Each section is checked alone too, so that a fault in one does not hide the others' faults.
    algorithm = checked_algorithm(document, checker) if "algorithm" in document else None
    reward = checked_reward(document, checker)
    stage = _whole_stage(document, algorithm, reward, checker)
    if "environment" not in document:
        return None
    environment = checker.validated(Environment.model_validate, document["environment"], document, "environment")
    task = checker.probed(environment, document, "environment") if environment else None
    entries = checker.validated(validate_randomization, document.get("randomization"), document, "randomization")
    matches = checker.matched(task, entries, document) if task and entries else []
    if not task or not algorithm:
        return None

    algorithm, task = algorithm.resolved(task), replace(task, inherits=policy is not None)
    if not algorithm.scales_rewards:
        unscaled = task.settings.normalize.model_copy(update={"rewards": False})
        task = replace(task, settings=task.settings.model_copy(update={"normalize": unscaled}))
    steps = stage.steps if stage else 10**12
    reward = reward and fitted_reward(reward, algorithm, task, steps, document, checker)
    if stage and reward:
        stage = _with_defaults(stage, algorithm, reward, task)
        task = replace(task, carries_on=bool(before and _carries_on(before.settings, stage)))
    _check_fit(document, checker, algorithm, task, steps)
    if not stage or not reward:
        return None
    if not stage.evaluation.deterministic and not algorithm.acting.stochastic:
        message = f"a policy trained by {algorithm.acting.name} has no distribution to sample from. Leave it out."
        checker.refuse(document, ["evaluation", "deterministic"], message)

    if stage.steps < (rounds := reward.round_count() or 1):
        checker.refuse(document, ["steps"], f"are shared among {rounds} rounds, and so must be at least that many.")
    if not algorithm.plays and stage.evaluation.expect and stage.evaluation.expect.training_return is not None:
        message = f"{algorithm.name} plays no episodes in training. Expect a `return`."
        checker.refuse(document, ["evaluation", "expect", "training_return"], message)

    sources = find_sources(stage, task, earlier, document, checker)
    card = make_card(stage, sources.reward_card, task)
    for path, message in handover_problems(policy, card, task) if policy else ():
        inner = ["algorithm", "student", *path[1:]] if card.imitator and path[0] == "algorithm" else path
        checker.refuse(document, inner, message)
    scored = conditions(document, stage.evaluation, task, stage.randomization, card, checker)
    plan = StagePlan(stage, task, card, scored, sources, document, matches)
    refuse_misfits(stage, plan.sees_task_reward, document, checker)
    if not task.carries_on and not algorithm.epochs():
        refuse_idle_parts(reward, plan.rounded_steps, document, checker)
    return plan


def _whole_stage(
    document: Document, algorithm: AlgorithmSettings | None, reward: RewardSettings | None, checker: Checker
) -> Stage | None:
    whole = dict(document) | {"reward": reward}
    whole |= {"algorithm": algorithm or AlgorithmSettings(name="unknown")} if "algorithm" in document else {}
    if not algorithm and _may_count_epochs(document.get("algorithm")):
        whole.setdefault("steps", 1)
    if algorithm and (epochs := algorithm.epochs()):
        epochs = (reward and reward.round_count()) or epochs
        if whole.get("steps", epochs) != epochs:
            cause = f"counts {algorithm.epoch_name}s" if algorithm.plays else "takes no steps in the environment"
            remedy = f"Set {algorithm.epochs_field}." if algorithm.epochs_field else "Leave it out."
            checker.refuse(document, ["steps"], f"{algorithm.name} {cause}. {remedy}")
        whole["steps"] = epochs
    return checker.validated(Stage.model_validate, whole, document)


def _may_count_epochs(written: Any) -> bool:
    """Of an algorithm whose settings have faults."""
    try:
        return registry.algorithms.find(registry.plain_name(written["name"])).epochs is not AlgorithmSettings.epochs
    except (ValueError, LookupError, TypeError):
        return False


def _carries_on(before: Stage, stage: Stage) -> bool:
    same = all(getattr(before, key) == getattr(stage, key) for key in ("environment", "reward", "demonstrations"))
    same = same and varies_alike(before, stage) and not stage.reward.round_count()
    return same and type(before.algorithm) is type(stage.algorithm) and stage.algorithm.can_carry_on(before.algorithm)


def _check_fit(document: Document, checker: Checker, algorithm: AlgorithmSettings, task: TaskFacts, steps: int) -> None:
    name, kind = algorithm.name, task.actions.kind
    for part in (algorithm, algorithm.acting):
        if kind not in part.action_spaces:
            message = (
                f"{part.name} takes {' or '.join(part.action_spaces)} actions, and {task.settings.title} has {kind}."
            )
            key = "name" if part is algorithm else "student"
            checker.refuse(document, ["algorithm", key], f"{message} ppo takes any kind.")
            return
    if HIDDEN in task.observations.parts and algorithm.acting.hidden_state == "refused":
        checker.refuse(
            document, ["algorithm", "name"], f"a policy of {algorithm.acting.name} would need the hidden state."
        )
    if algorithm.masked and not task.has_action_masks:
        checker.refuse(document, ["algorithm", "name"], f"{name} needs an environment with `action_masks()`.")
    for error in algorithm.problems(task, steps):
        checker.refuse_setting(document, ["algorithm"], error)
    for key, dotted in algorithm.user_classes().items():
        path = ["algorithm", *key.split(".")]
        try:
            if checker.blind:
                checker.cannot_verify(f"the class {dotted}")
            elif not checker.imports.find_class(dotted, object):
                checker.refuse(document, path, f"{dotted} must be `module.Class`, from a module under `imports`.")
        except LookupError as missing:
            checker.refuse(document, path, str(missing))


def _with_defaults(stage: Stage, algorithm: AlgorithmSettings, reward: RewardSettings, task: TaskFacts) -> Stage:
    every, shown = stage.evaluation.every, stage.demonstrations
    if every is None:
        # A second copy of what may be a real robot is never run in the middle of training unasked.
        every = max(stage.steps // 5, 1 if algorithm.epochs() else _SHORTEST_EVALUATION_PERIOD) * task.replayable
    if shown and shown.expert and not shown.episodes:
        shown = shown.model_copy(update={"episodes": EXPERT_EPISODES})
    return stage.model_copy(
        update={
            "algorithm": algorithm,
            "reward": reward,
            "demonstrations": shown,
            "environment": task.settings,
            "evaluation": stage.evaluation.model_copy(update={"every": every}),
            "log_every": stage.log_every or min(max(stage.steps // 100, 1), _USUAL_LOG_PERIOD),
        }
    )
