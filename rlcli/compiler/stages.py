"""Compiles one stage."""

from dataclasses import dataclass, replace
from typing import Any

from rlcli import registry
from rlcli.algorithms.settings import AlgorithmSettings
from rlcli.compiler.checker import Checker
from rlcli.compiler.conditions import Condition, conditions
from rlcli.compiler.handover import handover_problems, inherit, make_card
from rlcli.environments.facts import TaskFacts
from rlcli.policies.card import PolicyCard
from rlcli.recipe.document import Document
from rlcli.recipe.environment import Environment
from rlcli.recipe.merging import algorithm_name
from rlcli.recipe.models import Stage, validate_algorithm

_USUAL_LOG_PERIOD = _SHORTEST_EVALUATION_PERIOD = 10_000


@dataclass(frozen=True)
class StagePlan:
    settings: Stage
    task: TaskFacts
    card: PolicyCard
    conditions: dict[str, Condition]
    document: Document

    @property
    def rounded_steps(self) -> int:
        rollout = self.settings.algorithm.rollout_steps(self.task.n_envs)
        return -(-self.settings.steps // rollout) * rollout


def checked_algorithm(document: Document, checker: Checker) -> AlgorithmSettings | None:
    written: Any = document.get("algorithm")
    name = algorithm_name(written.get("name")) if isinstance(written, dict) and written.get("name") else None
    if checker.blind and name and name not in registry.algorithm_names():
        checker.cannot_verify(f"the algorithm {name} and its settings")
        return None
    return checker.validated(validate_algorithm, written, document, "algorithm")


def compile_stage(
    document: Document, checker: Checker, policy: PolicyCard | None, before: StagePlan | None
) -> StagePlan | None:
    """`policy` is the one that the stage starts from. Gives None if the stage has faults or cannot be verified."""
    document = inherit(document, policy) if policy else document
    # Each section is checked alone too, so that a fault in one does not hide the others' faults.
    algorithm = checked_algorithm(document, checker) if "algorithm" in document else None
    stand_in = algorithm or AlgorithmSettings(name="unknown")
    whole = dict(document) | ({"algorithm": stand_in} if "algorithm" in document else {})
    stage = checker.validated(Stage.model_validate, whole, document)
    if "environment" not in document:
        return None
    environment = checker.validated(Environment.model_validate, document["environment"], document, "environment")
    task = checker.probed(environment, document, "environment") if environment else None
    if not task or not algorithm:
        return None

    algorithm = algorithm.resolved(task)
    if not hasattr(algorithm, "gamma"):
        unscaled = task.settings.normalize.model_copy(update={"rewards": False})
        task = replace(task, settings=task.settings.model_copy(update={"normalize": unscaled}))
    if before and before.task.settings == task.settings and type(before.settings.algorithm) is type(algorithm):
        task = replace(task, carries_on=algorithm.can_carry_on(before.settings.algorithm))
    _check_fit(document, checker, algorithm, task, stage.steps if stage else 10**12)
    if not stage:
        return None

    if not stage.evaluation.deterministic and not algorithm.stochastic:
        message = f"a policy trained by {algorithm.name} has no distribution to sample from. Leave it out."
        checker.refuse(document, ["evaluation", "deterministic"], message)
    card = make_card(stage.name, algorithm, task)
    for path, message in handover_problems(policy, card, task) if policy else ():
        checker.refuse(document, path, message)
    stage = _with_defaults(stage, algorithm, task)
    return StagePlan(stage, task, card, conditions(document, stage.evaluation, task, card, checker), document)


def _check_fit(document: Document, checker: Checker, algorithm: AlgorithmSettings, task: TaskFacts, steps: int) -> None:
    name, kind = algorithm.name, task.actions.kind
    if kind not in algorithm.action_spaces:
        message = f"{name} takes {' or '.join(algorithm.action_spaces)} actions, and {task.settings.id} has {kind}."
        checker.refuse(document, ["algorithm", "name"], f"{message} ppo takes any kind.")
        return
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


def _with_defaults(stage: Stage, algorithm: AlgorithmSettings, task: TaskFacts) -> Stage:
    every = stage.evaluation.every
    if every is None:
        # A second copy of what may be a real robot is never run in the middle of training unasked.
        every = max(stage.steps // 5, _SHORTEST_EVALUATION_PERIOD) if task.replayable else 0
    return stage.model_copy(
        update={
            "algorithm": algorithm,
            "environment": task.settings,
            "evaluation": stage.evaluation.model_copy(update={"every": every}),
            "log_every": stage.log_every or min(max(stage.steps // 100, 1), _USUAL_LOG_PERIOD),
        }
    )
