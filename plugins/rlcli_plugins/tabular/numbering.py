"""Gives each observation a number: its row of the table."""

from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces

PLAIN = "obs"


class Numbering:
    """Of a learner's observations, whose parts are all MultiDiscrete or MultiBinary. The last entry runs fastest."""

    def __init__(self, space: Any) -> None:
        self.keyed = isinstance(space, spaces.Dict)
        members = space.spaces if self.keyed else {PLAIN: space}
        self._parts = {
            key: [2] * member.shape[0]
            if isinstance(member, spaces.MultiBinary)
            else [int(size) for size in member.nvec]
            for key, member in members.items()
        }
        self.sizes = [size for sizes in self._parts.values() for size in sizes]
        self.count = prod(self.sizes)
        self.strides = [prod(self.sizes[index + 1 :]) for index in range(len(self.sizes))]

    def parts(self, observations: Any) -> list[Any]:
        return [observations[key] for key in self._parts] if isinstance(observations, dict) else [observations]

    def states(self, observations: Any) -> np.ndarray:
        """Of a batch, or of one observation. Raises ValueError if any lies outside the space."""
        entries = np.concatenate(self.parts(observations), -1).astype(np.intp, copy=False)
        return np.asarray(np.ravel_multi_index(tuple(entries.T), self.sizes))

    def observations(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """By part, as `Transitions` holds them."""
        entries = np.stack(np.unravel_index(states, self.sizes), 1)
        edges = np.cumsum([len(sizes) for sizes in self._parts.values()])[:-1]
        return dict(zip(self._parts, np.split(entries, edges, 1), strict=True))
