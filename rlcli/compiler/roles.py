"""Gives a stage only those sections of the recipe above it that its algorithm and its reward use."""

from typing import Any

from rlcli import registry
from rlcli.algorithms.imitating import POLICY_KEYS, SQIL, SQIL_STUDENTS, Imitating
from rlcli.algorithms.networks import NOT_ARCHITECTURE
from rlcli.algorithms.off_policy import OffPolicySettings
from rlcli.compiler.checker import Checker
from rlcli.compiler.stages import StagePlan
from rlcli.policies.card import PolicyCard
from rlcli.recipe.document import Document, as_document
from rlcli.recipe.environment import Environment
from rlcli.recipe.merging import merge
from rlcli.rewards.settings import validate_reward


def _known(validate: Any, written: Any) -> Any:
    """None for what has faults, which are reported where the stage is compiled."""
    try:
        return validate(written)
    except ValueError:
        return None


def as_used(
    stage: Document, own: Document, later: list[Document], policy: PolicyCard | None, checker: Checker
) -> Document:
    """`own` is what the stage itself wrote. `policy` is the one that it starts from."""
    written: Any = stage.get("algorithm")
    name = registry.plain_name(written.get("name")) if isinstance(written, dict) else ""
    if not (kind := _known(registry.algorithms.find, name)):
        return stage
    unused = [] if kind.takes_reward else ["reward"]
    reward = _known(validate_reward, stage.get("reward") if kind.takes_reward else None)
    algorithm = _known(registry.algorithms.validate, written)
    if reward and not ((algorithm or kind).uses_demonstrations or reward.uses_demonstrations()):
        unused += ["demonstrations"]
    unused += ["steps"] if algorithm and algorithm.epochs() else []
    stage = stage.without(*(key for key in unused if key not in own))
    if issubclass(kind, Imitating):
        if later and "randomization" not in own and isinstance(entries := stage.get("randomization"), list):
            for_later = ("critic", "width", "adr")
            stage["randomization"] = [x.without(*for_later) if isinstance(x, Document) else x for x in entries]
        stage["algorithm"] = merge(_usual_student(kind, stage, later, policy, checker), written)
    return stage


def _usual_student(
    kind: Any, stage: Document, later: list[Document], policy: PolicyCard | None, checker: Checker
) -> Document:
    """The policy that the stage starts from, or else the one that a later stage describes."""
    inherited = policy and as_document({"name": policy.algorithm["name"]} | policy.architecture, stage.place)
    shape, found = inherited or next(filter(None, map(_policy_of, later)), None), Document(stage.place)
    if kind is SQIL and "student" not in stage["algorithm"]:
        name = shape and registry.plain_name(shape["name"])
        if not (shape and issubclass(_known(registry.algorithms.find, name) or object, OffPolicySettings)):
            return found
        shape = merge(
            as_document(next((x for x in SQIL_STUDENTS.values() if x["name"] == name), {}), stage.place), shape
        )
    elif not shape and any(isinstance(_known(registry.algorithms.validate, x.get("algorithm")), SQIL) for x in later):
        environment = _known(Environment.model_validate, stage.get("environment"))
        if task := environment and checker.probed(environment, stage, "environment"):
            shape = as_document(SQIL_STUDENTS.get(task.actions.kind, {"name": "ppo"}), stage.place).only(*POLICY_KEYS)
    if shape:
        found.put("student", shape, stage.place)
    return found


def _policy_of(stage: Document) -> Document | None:
    """What a stage says of the shape of its policy."""
    written: Any = stage.get("algorithm")
    if not (algorithm := _known(registry.algorithms.validate, written)):
        return None
    if not isinstance(named := written if algorithm.takes_reward else written.get("student"), Document):
        return None
    shape = named.only(*POLICY_KEYS)
    if isinstance(network := shape.get("policy_kwargs"), Document):
        shape["policy_kwargs"] = network.without(*NOT_ARCHITECTURE)
    return shape


def refuse_unused(recipe: Document, stages: list[StagePlan], checker: Checker) -> None:
    if not recipe.get("stages"):
        return
    if recipe.get("demonstrations") and not any(stage.settings.demonstrations for stage in stages):
        checker.refuse(recipe, ["demonstrations"], "no stage learns from them. Name a reward such as gail, or bc.")
    if recipe.get("reward") and not any(stage.settings.algorithm.takes_reward for stage in stages):
        checker.refuse(recipe, ["reward"], "no stage's algorithm takes a reward.")
