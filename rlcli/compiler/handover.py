"""Passing a trained policy on: to the next stage, through `init`, or to another environment."""

from collections.abc import Iterator
from typing import Any

from rlcli import registry
from rlcli.environments.facts import TaskFacts
from rlcli.environments.stored_spaces import space_to_data
from rlcli.policies.card import PolicyCard, RewardCard
from rlcli.recipe.document import Document, KeyPath, as_document
from rlcli.recipe.merging import merge
from rlcli.recipe.models import Stage


def make_card(stage: Stage, learned: RewardCard | None, task: TaskFacts) -> PolicyCard:
    trainer, algorithm = stage.algorithm, stage.algorithm.acting
    # Without paths, since a file's path may change while the run does not.
    paid = {"name": trainer.name} if not trainer.takes_reward else None
    if not stage.reward.is_the_tasks_own:
        paid = stage.reward.model_dump(mode="json", exclude={"pairs", "source", "image"})
    return PolicyCard(
        stage=stage.name,
        step=0,
        environment=task.settings.title,
        algorithm=algorithm.model_dump(mode="json"),
        family=algorithm.family_with(algorithm.architecture()),
        architecture=algorithm.architecture(),
        observation_space=space_to_data(task.observations.raw),
        action_space=space_to_data(task.actions.raw),
        frame_stack=task.observations.frame_stack,
        normalize=task.settings.normalize,
        transforms=task.transforms,
        step_seconds=task.step_seconds,
        robot=task.robot,
        observe=task.settings.observe and task.settings.observe.model_dump(mode="json"),
        imitator=None if algorithm is trainer else trainer.name,
        paid=paid,
        reward=learned,
    )


def inherit(document: Document, earlier: PolicyCard) -> Document:
    """Fills in, from the earlier policy, whatever shapes a policy and the stage leaves unsaid."""
    below: dict[str, Any] = {}
    if "environment" in document:
        below["environment"] = {"normalize": earlier.normalize.model_dump(), "frame_stack": earlier.frame_stack}
    written = document.get("algorithm")
    if (
        isinstance(written, Document)
        and (name := registry.plain_name(written.get("name"))) in registry.algorithms.names()
    ):
        settings = registry.algorithms.find(name)
        if settings.family_with(earlier.architecture) == earlier.family:
            below["algorithm"] = _accepted_by(settings, earlier.architecture)
    return merge(as_document(below, document.place), document)


def _accepted_by(model: Any, values: dict[str, Any]) -> dict[str, Any]:
    accepted = {}
    for key in values.keys() & model.model_fields.keys():
        inner = model.model_fields[key].annotation
        nested = isinstance(values[key], dict) and hasattr(inner, "model_fields")
        accepted[key] = _accepted_by(inner, values[key]) if nested else values[key]
    return accepted


def handover_problems(earlier: PolicyCard, later: PolicyCard, task: TaskFacts) -> Iterator[tuple[KeyPath, str]]:
    if mismatch := space_mismatch(earlier, task):
        yield ["environment"], mismatch
    fixed = "is part of the policy that this starts from, where it is {}. Leave it out."
    if earlier.frame_stack != later.frame_stack:
        yield ["environment", "frame_stack"], fixed.format(earlier.frame_stack)
    if earlier.normalize.observations != later.normalize.observations:
        yield ["environment", "normalize"], fixed.format("on" if earlier.normalize.observations else "off")
    if earlier.family != later.family:
        names = later.algorithm["name"], earlier.algorithm["name"], earlier.family, later.family
        yield (
            ["algorithm", "name"],
            "{} cannot start from a policy of {}, whose network is of another kind: {}, not {}.".format(*names),
        )
        return
    for path, value in _differences(earlier.architecture, later.architecture):
        yield ["algorithm", *path], fixed.format(value)
    if earlier.architecture.get("use_sde") and "use_sde" not in later.architecture:
        yield ["algorithm", "name"], f"{later.algorithm['name']} cannot start from a policy with gSDE."


def _differences(earlier: dict[str, Any], later: dict[str, Any]) -> Iterator[tuple[list[str], Any]]:
    for key, value in earlier.items():
        if isinstance(value, dict) and isinstance(later.get(key), dict):
            yield from (([key, *path], inner) for path, inner in _differences(value, later[key]))
        elif later.get(key, value) != value:
            yield [key], value


def space_mismatch(card: PolicyCard, task: TaskFacts) -> str | None:
    for noun, saved, space in (
        ("observations", card.observations.raw, task.observations.raw),
        ("actions", card.actions.raw, task.actions.raw),
    ):
        # Observation bounds are no part of a policy. Action bounds are: it clips or scales to them.
        free = {"low", "high", "dtype"} if noun == "observations" else {"dtype"}
        if _without(space_to_data(saved), free) != _without(space_to_data(space), free):
            return f"the policy has the {noun} {saved}, and {task.settings.title} here has {space}."
    for noun, key in (("observations", "expression"), ("actions", "name")) if card.robot and task.robot else ():
        then, now = ([each[key] for each in (robot or {})[noun]] for robot in (card.robot, task.robot))
        if any(was != name and name in then for was, name in zip(then, now, strict=False)):
            return f"the policy has its {noun} in another order: {', '.join(then)}."
    return None


def _without(data: Any, keys: set[str]) -> Any:
    if isinstance(data, dict):
        return {key: _without(value, keys) for key, value in data.items() if key not in keys}
    return [_without(item, keys) for item in data] if isinstance(data, list) else data
