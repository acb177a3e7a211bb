"""What a stage learns from: matches its reward and demonstrations against its algorithm."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlcli import registry
from rlcli.algorithms.settings import AlgorithmSettings
from rlcli.compiler.checker import Checker
from rlcli.compiler.handover import space_mismatch
from rlcli.compiler.teaching import Expert, find_expert, read_episodes
from rlcli.demonstrations.episodes import Demonstrations
from rlcli.environments.facts import TaskFacts
from rlcli.errors import InputError, SettingError, suggest
from rlcli.policies.card import PolicyCard, RewardCard, read_card
from rlcli.recipe.document import Document
from rlcli.recipe.models import Stage
from rlcli.rewards.given import SavedReward
from rlcli.rewards.settings import RewardSettings, validate_reward


@dataclass(frozen=True)
class Sources:
    """What was found for a stage, beyond its settings."""

    episodes: Demonstrations | None = None
    expert: Expert | None = None
    pairs: Any = None
    # A `saved` reward's policy file, or the name of its stage.
    saved: Path | str | None = None
    # Of the learned reward that the stage's checkpoints hold.
    reward_card: RewardCard | None = None


def checked_reward(document: Document, checker: Checker) -> RewardSettings | None:
    written: Any = document.get("reward")
    if checker.blind and isinstance(written, dict):
        bonuses = written["bonuses"] if isinstance(written.get("bonuses"), list) else []
        named = [(registry.rewards, written), *((registry.bonuses, bonus) for bonus in bonuses)]
        for catalog, part in named:
            name = part.get("name") if isinstance(part, dict) else part
            if name and registry.plain_name(name) not in catalog.names():
                checker.cannot_verify(f"the {catalog.noun} {name} and its settings")
                return None
    return checker.validated(validate_reward, written, document, "reward")


def fitted_reward(
    reward: RewardSettings,
    algorithm: AlgorithmSettings,
    task: TaskFacts,
    steps: int,
    document: Document,
    checker: Checker,
) -> RewardSettings:
    """With its defaults written out."""
    if not algorithm.takes_reward:
        if not reward.is_the_tasks_own:
            source = "from demonstrations alone" if algorithm.uses_demonstrations else "nothing"
            checker.refuse(document, ["reward"], f"{algorithm.name} takes no reward: it learns {source}.")
        return validate_reward(None)
    bonuses = [bonus.resolved(task, algorithm, steps) for bonus in reward.bonuses]
    reward = reward.resolved(task, algorithm, steps).model_copy(update={"bonuses": bonuses})
    for index, part in enumerate(reward.parts):
        path = _path_of(index)
        for error in part.problems(task, algorithm):
            checker.refuse_setting(document, path, error)
        if part.needs_density and not (
            algorithm.has_density or (algorithm.has_episode_density and part.whole_episodes)
        ):
            cause = f"needs the probability of an action given the observation alone, which this {algorithm.name} lacks"
            checker.refuse(document, path, f"{part.name} {cause}. ppo, trpo and sac have it, with no LSTM.")
        if index and part.reads_task_reward() and reward.uses_demonstrations():
            checker.refuse(document, path, f"reads the task's reward, which is hidden while {reward.name} is learned.")
    for error in algorithm.reward_problems(task, reward):
        checker.refuse_setting(document, ["reward"], error)
    if reward.round_count() and algorithm.worker_count():
        cause = f"has a copy of the reward in each worker, and {reward.name} changes it in each round"
        checker.refuse(document, ["algorithm", "name"], f"{algorithm.name} {cause}.")
    if not reward.is_the_tasks_own and (obstacle := algorithm.reward_obstacle(task, reward.changes)):
        checker.refuse_setting(document, ["algorithm"], obstacle)
    return reward


def _path_of(part: int) -> list[Any]:
    return ["reward", "bonuses", part - 1] if part else ["reward"]


def refuse_idle_parts(reward: RewardSettings, steps: int, document: Document, checker: Checker) -> None:
    for index, part in enumerate(reward.parts):
        if getattr(part, "every", 0) > steps and not getattr(part, "pairs", None):
            checker.refuse(
                document, [*_path_of(index), "every"], f"{part.name} would learn nothing in {steps:,} steps."
            )


def find_sources(
    stage: Stage, task: TaskFacts, earlier: list[PolicyCard], document: Document, checker: Checker
) -> Sources:
    reward, demonstrations, algorithm = stage.reward, stage.demonstrations, stage.algorithm
    found: dict[str, Any] = {}
    if not demonstrations and (algorithm.uses_demonstrations or reward.uses_demonstrations()):
        key, name = ("algorithm", algorithm.name) if algorithm.uses_demonstrations else ("reward", reward.name)
        checker.refuse(document, [key], f"{name} learns from demonstrations, and this recipe has none.")
    elif demonstrations and not (algorithm.uses_demonstrations or reward.uses_demonstrations()):
        fix = "Name a reward such as gail, or an algorithm such as bc."
        checker.refuse(document, ["demonstrations"], f"neither {algorithm.name} nor its reward learns from them. {fix}")
    try:
        if demonstrations and demonstrations.expert:
            found["expert"] = find_expert(demonstrations, task, checker)
        elif demonstrations and algorithm.asks_expert:
            raise SettingError("", f"{algorithm.name} asks what to do in new states, so it needs an `expert`.")
        elif demonstrations:
            found["episodes"] = read_episodes(demonstrations, task, checker)
            if algorithm.needs_endings or (reward.uses_demonstrations() and not getattr(reward, "pairs", None)):
                _check_endings(found["episodes"])
            for problem in algorithm.demonstration_problems(task, found["episodes"]):
                checker.refuse_setting(document, ["demonstrations"], problem)
            for problem in reward.demonstration_problems(found["episodes"]):
                checker.refuse_setting(document, ["reward"], problem)
    except SettingError as error:
        checker.refuse_setting(document, ["demonstrations"], error)
    try:
        if isinstance(reward, SavedReward):
            found["saved"], found["reward_card"] = _find_saved(reward.source, task, earlier, checker)
        elif reward.is_saved:
            settings = reward.model_dump(mode="json", exclude={"bonuses", "pairs", "image"})
            found["reward_card"] = RewardCard(settings=settings, gamma=getattr(algorithm, "gamma", 1.0))
        if pairs := getattr(reward, "pairs", None):
            found["pairs"] = _read_pairs(Path(pairs), found, reward.fragment)  # type: ignore[attr-defined]
    except SettingError as error:
        checker.refuse_setting(document, ["reward"], error)
    return Sources(**found)


def _check_endings(episodes: Demonstrations) -> None:
    if episodes.terminated is None:
        raise SettingError(
            "ends",
            "the episodes do not say why they stop, and a reward depends on it. Write `ends: terminated` if the task "
            "ended them, as a fall or a goal does, or `ends: truncated` if the recording did.",
        )
    if not episodes.terminated.any() and not (episodes.lengths - ~episodes.has_final).any():
        raise SettingError("", "no step is followed by another, so none has a next observation.")


def _read_pairs(path: Path, found: dict[str, Any], fragment: int) -> Any:
    from rlcli.demonstrations.pairs import read_pairs

    if "expert" in found:
        raise SettingError("pairs", "compares recorded episodes. Give `demonstrations` a `path`, not an `expert`.")
    return read_pairs(path, found["episodes"], fragment) if "episodes" in found else None


def _find_saved(
    name: str, task: TaskFacts, earlier: list[PolicyCard], checker: Checker
) -> tuple[Path | str, RewardCard]:
    stages = {card.stage.lower(): card for card in earlier}
    source: Path | str
    if card := stages.get(name.lower()):
        source = card.stage
    elif Path(name).is_absolute() and Path(name).name.lower() in stages:
        raise SettingError("from", f"both a stage and the folder {name} have this name. Rename one.")
    elif not Path(name).is_absolute():
        raise SettingError("from", f"{name} is neither an earlier stage nor a run.{suggest(name, stages)}")
    else:
        try:
            card = read_card(source := checker.services.find_policy(Path(name), with_reward=True))
        except InputError as error:
            raise SettingError("from", str(error)) from None
    if card.reward is None:
        raise SettingError("from", f"the stage {card.stage} has no learned reward.")
    if mismatch := space_mismatch(card, task):
        raise SettingError("from", mismatch.replace("the policy", "the reward"))
    if card.transforms != task.transforms:
        raise SettingError("from", f"it was learned behind {', '.join(card.transforms) or 'no wrapper'}. Use the same.")
    return source, card.reward
