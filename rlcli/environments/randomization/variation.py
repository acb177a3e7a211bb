"""One entry of `randomization`, bound to the elements that it matched."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from rlcli.environments.randomization.parameter import Parameter
from rlcli.errors import SettingError
from rlcli.recipe.draws import Sampler
from rlcli.recipe.randomization import Entry

_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {"set": lambda _, drawn: drawn, "scale": np.multiply, "add": np.add}
NEVER = 2**62


class Variation:
    def __init__(self, entry: Entry, parameter: Parameter, step_seconds: float | None) -> None:
        self.entry, self.parameter, self.sampler = entry, parameter, Sampler(entry.draw)
        self.rows, self._operation = parameter.select(entry.names), _OPERATIONS[entry.operation]
        self.labels = [parameter.elements[row][0] for row in self.rows]
        self._followers = parameter.followers and parameter.followers(self.rows)
        self.neutral = {"scale": 1.0, "add": 0.0}.get(entry.operation, parameter.nominal[self.rows])
        together = parameter.together if entry.together is None else entry.together
        # One factor keeps a vector's direction, and a shape's proportions.
        components = self.sampler.size if entry.scale else parameter.nominal.shape[1]
        self.shape = (1 if together else len(self.rows), components)
        self.interval = entry.every_steps or _steps(entry.every, step_seconds, "every")
        self.duration = _steps(entry.duration, step_seconds, "duration")
        self.drawn: np.ndarray | None = None
        # The step before which it next changes.
        self.due = NEVER

    @property
    def is_neutral(self) -> bool:
        return not self.sampler.varies and bool(np.all(self.sampler.low == self.neutral))

    def ends(self, reach: Any) -> list[np.ndarray]:
        """The range, with each end that share of the way out from the neutral value."""
        whole = self.sampler.low, self.sampler.high
        return [self.sampler.between(self.neutral, end, share) for end, share in zip(whole, reach, strict=True)]

    def begin(self, random: np.random.Generator, reach: Any, pinned: int | None) -> None:
        """`reach` is None for the whole range. `pinned` is 0 or 1 for an episode at that end of it."""
        self._random, self._reach, self._pinned = random, reach, pinned
        if self.duration:
            # So that the first push cannot be foreseen.
            self.drawn, self.due = None, int(random.integers(self.interval)) + 1
        else:
            self.drawn, self.due = self._draw(), self.interval or NEVER

    def advance(self) -> None:
        if self.duration and self.drawn is not None:
            self.drawn, self.due = None, self.due + self.interval - self.duration
        else:
            self.drawn, self.due = self._draw(), self.due + (self.duration or self.interval)

    def _draw(self) -> np.ndarray:
        sampler = self.sampler
        if self._reach is None:
            drawn = sampler.sample(self._random, self.shape)
        elif sampler.is_even:
            share = self._random.random(self.shape) if self._pinned is None else np.full(self.shape, self._pinned)
            low, high = self.ends(self._reach)
            drawn = sampler.between(low, high, share)
        else:
            drawn = sampler.between(self.neutral, sampler.sample(self._random, self.shape), self._reach[0])
        return drawn

    def apply(self, values: np.ndarray, drawn: np.ndarray) -> None:
        values[self.rows] = self._operation(values[self.rows], drawn)
        if self._followers:
            rows, follows = self._followers
            least = np.where(follows, drawn[..., 0], np.inf).min(1, keepdims=True)
            values[rows] = self._operation(values[rows], least)

    def told(self) -> np.ndarray:
        """The draws, on a scale on which the whole range is -1 to 1."""
        drawn, (middle, half) = np.asarray(self.neutral if self.drawn is None else self.drawn), self._middle_and_half
        if drawn.shape != self.shape:
            whole = len(self.rows), self.parameter.nominal.shape[1]
            drawn = np.broadcast_to(drawn, whole)[: self.shape[0], : self.shape[1]]
        return ((self.sampler.scaled(drawn) - middle) / half).ravel()

    @cached_property
    def _middle_and_half(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = map(self.sampler.scaled, (self.sampler.low, self.sampler.high))
        return (low + high) / 2, np.where(high > low, (high - low) / 2, np.inf)


def _steps(seconds: float | None, step_seconds: float | None, key: str) -> int:
    if seconds is None:
        return 0
    if not step_seconds:
        raise SettingError(key, "is in seconds, and this task does not say how long a step is. Use every_steps.")
    if not (steps := round(min(seconds / step_seconds, 1e15))):
        raise SettingError(key, f"is shorter than a step, of {step_seconds:g} s.")
    return steps
