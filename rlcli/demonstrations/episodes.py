"""Whole episodes in the task's own units, from whatever source."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Demonstrations:
    """The episodes lie end to end, with one row for each step. Observations are split into the task's parts."""

    observations: dict[str, np.ndarray]
    actions: np.ndarray
    # None where the source has none.
    rewards: np.ndarray | None
    # The rest have one row for each episode.
    lengths: np.ndarray
    # Where the last action led. If the source does not say, it repeats the last observation.
    final_observations: dict[str, np.ndarray]
    has_final: np.ndarray
    # Whether the task itself ended the episode, and no time limit. None where the source leaves that open.
    terminated: np.ndarray | None
    # For a CSV log: the headings that were read for each purpose, in order.
    headings: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def returns(self) -> np.ndarray | None:
        return None if self.rewards is None else np.add.reduceat(self.rewards, self.starts, dtype=np.float64)
