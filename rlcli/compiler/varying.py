"""Holds a stage's `randomization` against its algorithm and its reward."""

from rlcli.compiler.checker import Checker
from rlcli.recipe.document import Document, KeyPath
from rlcli.recipe.models import Stage
from rlcli.recipe.randomization import Entry


def refuse_misfits(stage: Stage, sees_task_reward: bool, document: Document, checker: Checker) -> None:
    algorithm = stage.algorithm
    for index, entry in enumerate(stage.randomization):
        path: KeyPath = ["randomization", index]
        if entry.critic and not algorithm.has_separate_critic:
            message = f"{algorithm.name} has no critic here that could be told apart from its actor. ppo and sac do."
            checker.refuse(document, [*path, "critic"], message)
        if entry.has_curriculum and not algorithm.plays:
            checker.refuse(document, path, f"{algorithm.name} takes no steps in the environment, for a curriculum.")
        if entry.adr and entry.adr.measure == "return" and not sees_task_reward:
            message = "the task's reward is hidden from this stage. Measure `length` or `success`."
            checker.refuse(document, [*path, "adr", "measure"], message)


def refuse_training_keys(entries: list[Entry], document: Document, section: KeyPath, checker: Checker) -> None:
    for index, entry in enumerate(entries):
        for key in ("width", "adr", "critic"):
            if getattr(entry, key):
                checker.refuse(
                    document, [*section, index, key], "belongs to training. A scenario uses the whole range."
                )


def varies_alike(before: Stage, stage: Stage) -> bool:
    """Whether the earlier stage's experience, critic and ADR bounds fit this one."""
    first, second = ([entry.model_dump(exclude={"width"}) for entry in each.randomization] for each in (before, stage))
    return first == second
