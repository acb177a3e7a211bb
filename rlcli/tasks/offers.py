"""What a task may offer beside its steps: a model for planners, and a scripted teacher.

Both are dataclasses of plain values, so that a saved policy can hold one without the task.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np


class Model(ABC):
    """What `known_model()` gives. Observations and actions have a row for each entry, and a column for each case."""

    # The leading entries of an observation that actions affect. The rest, such as a target, follow the clock.
    state_size: ClassVar[int | None] = None
    # A first guess at the numbers that `model: learned` fits.
    parameters: ClassVar[tuple[float, ...]] = ()

    @abstractmethod
    def step(self, observation: np.ndarray, action: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        """The next observation."""

    def reward(self, observation: np.ndarray, action: np.ndarray, next_observation: np.ndarray) -> np.ndarray:
        """The task's own. Without it, the recipe must write one."""
        raise NotImplementedError

    def guess(self, observation: np.ndarray) -> np.ndarray:
        """Roughly where a good controller would be one step later. Planning starts from there."""
        return observation


class Script(ABC):
    """What `teacher()` gives. It draws any noise from NumPy's global generator, which each episode seeds."""

    memory_size: ClassVar[int] = 0

    @abstractmethod
    def act(self, observation: Any, memory: np.ndarray) -> Any:
        """The action for one observation. `memory` is zeros as an episode starts, and may be changed in place."""
