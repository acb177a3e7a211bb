"""A recipe's features, computed for many steps."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rlcli.plugin import RunError, formulas

if TYPE_CHECKING:
    from rlcli.plugin.learning import Transitions

_NUMBERS_AT_ONCE = 2**18


def discounted_length(gamma: float, steps: Any) -> Any:
    """1 + gamma + gamma² + ..., with that many terms."""
    return steps if gamma == 1 else (1 - gamma**steps) / (1 - gamma)


class Features:
    def __init__(self, expressions: Sequence[str], task: Any) -> None:
        """`task` has the formats `observations` and `actions`. Raises ValueError with a message for the user."""
        self.expressions, self._formats = expressions, (task.observations, task.actions)
        self.sizes = [len(rows) for rows in self._entries(formulas.blank_step(*self._formats))]
        self.count = sum(self.sizes)

    def _entries(self, steps: "Transitions") -> list[np.ndarray]:
        return formulas.entries(self.expressions, formulas.variables(steps, *self._formats), len(steps))

    def _matrix(self, steps: "Transitions") -> np.ndarray:
        entries = self._entries(steps)
        if np.isfinite(matrix := np.concatenate(entries)).all():
            return matrix
        unsound = next(text for text, x in zip(self.expressions, entries, strict=True) if not np.isfinite(x).all())
        raise RunError(f"The feature `{unsound}` gave NaN or infinity. Keep it finite, as with clip or max.")

    def blocks(self, steps: "Transitions") -> Iterator[tuple[slice, np.ndarray]]:
        """Some of the steps at a time, with a row for each feature and a column for each of those steps."""
        size = max(_NUMBERS_AT_ONCE // self.count, 1)
        for start in range(0, len(steps), size):
            rows = slice(start, start + size)
            yield rows, self._matrix(steps.take(rows) if len(steps) > size else steps)

    def rewards(self, steps: "Transitions", weights: np.ndarray) -> np.ndarray:
        rewards = np.empty(len(steps))
        for rows, matrix in self.blocks(steps):
            rewards[rows] = weights @ matrix
        return rewards

    def totals(self, steps: "Transitions", counts: np.ndarray) -> np.ndarray:
        """Each feature's sum, when each step counts that many times."""
        return sum((matrix @ counts[rows] for rows, matrix in self.blocks(steps)), np.zeros(self.count))
