"""Draws short stretches of episodes, in which the length of an episode gives nothing away."""

from typing import NamedTuple

import numpy as np

from rlcli.demonstrations.transitions import Demonstrated, Transitions

_LONGEST_STAY = 1000


def absorbing_steps(gamma: float) -> int:
    """How long a terminated episode counts as staying in the absorbing state: as far as the learner looks ahead."""
    return round(1 / max(1 - gamma, 1 / _LONGEST_STAY))


class Drawn(NamedTuple):
    """Fragments end to end. An `absorbed` row is a step in the absorbing state, whatever else it holds."""

    steps: Transitions
    absorbed: np.ndarray

    @classmethod
    def join(cls, *parts: "Drawn") -> "Drawn":
        return cls(Transitions.join([part.steps for part in parts]), np.concatenate([part.absorbed for part in parts]))

    def take(self, rows: np.ndarray | slice) -> "Drawn":
        return Drawn(self.steps.take(rows), self.absorbed[rows])

    @property
    def inputs(self) -> tuple[object, ...]:
        return *self.steps.inputs, self.absorbed


class Fragments:
    """Every stretch of `length` steps. One may also start in the `stay` steps that follow a termination."""

    def __init__(self, source: Transitions | Demonstrated, length: int, stay: int, outcomes: bool = True) -> None:
        """Without `outcomes`, a step counts even if its next observation is unknown."""
        self.source, self.length, self.runs = source, length, source.runs(outcomes)
        lengths = self.runs.lengths
        counts = np.where(self.runs.terminated, lengths + stay, np.maximum(lengths - length + 1, 0))
        self._firsts, self._count = np.cumsum(counts) - counts, int(counts.sum())

    def __len__(self) -> int:
        return self._count

    def draw(self, count: int) -> Drawn:
        numbers = np.random.randint(self._count, size=count)
        runs = np.searchsorted(self._firsts, numbers, "right") - 1
        return self.at(runs, numbers - self._firsts[runs])

    def at(self, runs: np.ndarray, offsets: np.ndarray) -> Drawn:
        steps, last = offsets[:, None] + np.arange(self.length), self.runs.lengths[runs, None] - 1
        rows = self.runs.starts[runs, None] + np.minimum(steps, last)
        return Drawn(self.source.take(rows.reshape(-1)), (steps > last).reshape(-1))
