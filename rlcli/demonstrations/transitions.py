"""Steps in the one form in which reward models and imitators see both a teacher and the learner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rlcli.demonstrations.episodes import Demonstrations
from rlcli.environments.formats import ActionFormat, ObservationFormat

_BLOCK_ROWS, _BLOCK_NUMBERS = 1024, 2**22


class Runs(NamedTuple):
    """Stretches of rows that follow one another in time, and whether the task ended each."""

    starts: np.ndarray
    lengths: np.ndarray
    terminated: np.ndarray


@dataclass
class Transitions:
    """Observations are prepared and stacked as a learner's are, by part, and never normalized.

    Actions are float32 rows that count from 0. The next observation of an episode's last step is its true last.
    """

    observations: dict[str, np.ndarray]
    actions: np.ndarray
    next_observations: dict[str, np.ndarray]
    terminated: np.ndarray
    # Whether the next row is not the next step.
    ended: np.ndarray
    # The environment's, and zeros where they must not be seen.
    rewards: np.ndarray

    def __len__(self) -> int:
        return len(self.actions)

    @classmethod
    def combine(cls, function: Callable[..., np.ndarray], *sets: "Transitions") -> "Transitions":
        """Each array is `function` of the same array of every set."""

        def combined(*fields: Any) -> Any:
            if isinstance(fields[0], dict):
                return {key: function(*(field[key] for field in fields)) for key in fields[0]}
            return function(*fields)

        return cls(*map(combined, *(vars(steps).values() for steps in sets)))

    @classmethod
    def join(cls, sets: Sequence["Transitions"]) -> "Transitions":
        return cls.combine(lambda *arrays: np.concatenate(arrays), *sets)

    def take(self, rows: Any) -> "Transitions":
        return self.combine(lambda array: array[rows], self)

    def runs(self, outcomes: bool = True) -> Runs:
        last = np.flatnonzero(np.append(self.ended[:-1], True))
        lengths = np.diff(last, prepend=-1)
        return Runs(last + 1 - lengths, lengths, self.terminated[last])

    @property
    def inputs(self) -> tuple[Any, ...]:
        """What a reward network takes."""
        return self.observations, self.actions, self.next_observations, self.terminated


def as_rows(actions: np.ndarray, form: ActionFormat) -> np.ndarray:
    """From the task's own actions."""
    return (actions - form.start).reshape(len(actions), -1).astype(np.float32)


class Demonstrated:
    """Demonstrations as transitions. Rows are prepared as they are taken, so that nothing is held twice."""

    def __init__(self, episodes: Demonstrations, observations: ObservationFormat, actions: ActionFormat) -> None:
        self._episodes, self._observations, self._actions = episodes, observations, actions
        self.starts, self.lengths = episodes.starts, episodes.lengths
        self._terminated = np.zeros(len(self.starts), bool) if episodes.terminated is None else episodes.terminated

    def __len__(self) -> int:
        return len(self._episodes.actions)

    def runs(self, outcomes: bool = True) -> Runs:
        """With `outcomes`, they leave out a last step whose outcome is unknown. A termination's is known."""
        unknown = outcomes & ~(self._episodes.has_final | self._terminated)
        return Runs(self.starts, self.lengths - unknown, self._terminated)

    def discounted(self, gamma: float) -> tuple[Transitions, np.ndarray]:
        """Every step, and weights with which a sum over them is the mean discounted sum of an episode."""
        rows = np.arange(len(self))
        return self.take(rows), gamma ** (rows - np.repeat(self.starts, self.lengths)) / len(self.starts)

    def take(self, rows: np.ndarray) -> Transitions:
        episode = np.searchsorted(self.starts, rows, "right") - 1
        age = rows - self.starts[episode]
        last = age == self.lengths[episode] - 1
        seen, following = {}, {}
        for key, part in self._observations.parts.items():
            stored, frames = self._episodes.observations[key], []
            for back in reversed(range(self._observations.frame_stack)):
                frames.append(part.prepare(stored[rows - np.minimum(back, age)].astype(part.dtype)))
                frames[-1][age < back] = 0
            arrival = stored[rows + ~last]
            arrival[last] = self._episodes.final_observations[key][episode[last]]
            seen[key] = np.concatenate(frames, 1)
            following[key] = np.concatenate([*frames[1:], part.prepare(arrival.astype(part.dtype))], 1)
        actions, hidden = as_rows(self._episodes.actions[rows], self._actions), np.zeros(len(rows), np.float32)
        return Transitions(seen, actions, following, last & self._terminated[episode], last, hidden)


def in_blocks(
    score: Callable[[Transitions], np.ndarray], steps: Transitions | Demonstrated, rows: np.ndarray | None = None
) -> np.ndarray:
    """A result for each of `rows`, or of all, from calls of one size: a compiled function records each size anew."""
    rows = np.arange(len(steps)) if rows is None else rows
    width = sum(part.size for part in steps.take(rows[:1]).observations.values())
    size = min(max(_BLOCK_NUMBERS // width, 1), _BLOCK_ROWS, len(rows))
    blocks = np.resize(rows, (-(-len(rows) // size), size))
    return np.concatenate([score(steps.take(block)) for block in blocks])[: len(rows)]
