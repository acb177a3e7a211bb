"""The names that a reward's expression may use, in the task's own units and shapes."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rlcli.demonstrations.transitions import Transitions
from rlcli.environments.formats import PLAIN, ActionFormat, ObservationFormat
from rlcli.errors import RunError
from rlcli.recipe.expressions import Values, compute, compute_entries, explained

if TYPE_CHECKING:
    from rlcli.environments.facts import TaskFacts


def _steps_last(batch: np.ndarray) -> np.ndarray:
    return batch.transpose(*range(1, batch.ndim), 0)


def observed(observations: dict[str, np.ndarray], form: ObservationFormat) -> Any:
    """The newest frame. Where a planner imagines steps, an image is missing."""
    parts = [(key, part) for key, part in form.parts.items() if observations[key].ndim > len(part.shape)]
    found = {key: _steps_last(part.restore(observations[key][:, -part.shape[0] :])) for key, part in parts}
    return found if form.keyed else found.get(PLAIN)


def variables(steps: Transitions, observations: ObservationFormat, actions: ActionFormat) -> dict[str, Any]:
    return {
        "obs": observed(steps.observations, observations),
        "action": _steps_last(actions.to_env(steps.actions)),
        "next_obs": observed(steps.next_observations, observations),
        "terminated": steps.terminated,
        "reward": steps.rewards,
    }


def finite(expression: str, values: Values, count: int) -> np.ndarray:
    result = compute(expression, values, count)
    if not (sound := np.abs(result) < np.finfo(np.float32).max).all():
        raise RunError(f"The expression `{expression}` gave {result[~sound][0]}. Keep it finite, as with clip or max.")
    return result


def reads_reward(expression: str) -> bool:
    return bool(re.search(r"""(?<!['"])\breward\b""", expression))


def reads_part(expression: str, keys: Sequence[str], form: ObservationFormat) -> bool:
    pattern = "|".join(f"""['"]{re.escape(key)}['"]""" for key in keys) if form.keyed else r"\b(next_)?obs\b"
    return bool(re.search(pattern, expression))


def blank_step(observations: ObservationFormat, actions: ActionFormat) -> Transitions:
    blank = {key: np.zeros((1, *part.shape), part.dtype) for key, part in observations.parts.items()}
    action, flag = np.zeros((1, *actions.raw.shape), np.float32), np.zeros(1, bool)
    return Transitions(blank, action, blank, flag, flag, np.zeros(1, np.float32))


def entries(expressions: Sequence[str], values: Values, count: int) -> list[np.ndarray]:
    """For each expression, a row for each entry and a column for each step. Raises ValueError with a message."""
    with np.errstate(all="ignore"):
        try:
            found = [compute_entries(expression, values) for expression in expressions]
        except ValueError as error:
            raise ValueError(explained(error)) from None
    return [np.broadcast_to(rows, (len(rows), count)) for rows in found]


def fault(expression: str, task: "TaskFacts", only: Sequence[str] | None = None) -> str | None:
    """What keeps the expression from giving a number on this task."""
    values = variables(blank_step(task.observations, task.actions), task.observations, task.actions)
    try:
        compute(expression, {name: values[name] for name in only or values}, 1)
    except ValueError as error:
        return explained(error)
    return None
