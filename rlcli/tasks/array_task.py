"""The base of tasks whose physics, written once, advances one copy or many."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import gymnasium as gym
import numpy as np

from rlcli.tasks.canvas import Canvas
from rlcli.tasks.values import Value

STEP_SECONDS = 0.05


class Step(NamedTuple):
    state: Any
    reward: Value
    terminated: Value
    success: Value = None


class ArrayTask(gym.Env[np.ndarray, np.ndarray], ABC):
    """Actions lie in [-1, 1], and the observation is the first `observation_size` entries of the state."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / STEP_SECONDS)}  # noqa: RUF012
    dt = STEP_SECONDS
    observation_size: ClassVar[int]
    action_size: ClassVar[int] = 1
    # The attributes that `advance` is given. They may differ between copies.
    parameters: ClassVar[tuple[str, ...]] = ()
    state: Sequence[float]

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (self.observation_size,))
        self.action_space = gym.spaces.Box(-1, 1, (self.action_size,))

    @abstractmethod
    def start(self) -> Sequence[float]:
        """Draws an episode's first state from `np_random`."""

    @staticmethod
    @abstractmethod
    def advance(state: Sequence[Value], action: Sequence[Value], *parameters: Any, **_: Any) -> Step:
        """Must give numbers and arrays the same bits: so use operators and NumPy's functions, but no `**` or `math`."""

    @abstractmethod
    def draw(self) -> Canvas: ...

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = self.start()
        return np.array(self.state[: self.observation_size], np.float32), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        clipped = [min(max(push, -1.0), 1.0) for push in np.asarray(action).reshape(self.action_size).tolist()]
        parameters = [float(getattr(self, name)) for name in self.parameters]
        self.state, reward, terminated, success = self.advance(self.state, clipped, *parameters)
        info = {} if success is None else {"is_success": bool(success)}
        return np.array(self.state[: self.observation_size], np.float32), float(reward), bool(terminated), False, info

    @classmethod
    def advance_all(cls, copies: Sequence["ArrayTask"], actions: np.ndarray) -> Step:
        """What a step would do to each copy, in arrays with a row for each. It changes none of them."""
        states = np.array([copy.state for copy in copies], float).T.copy()
        parameters = [np.array([getattr(copy, name) for copy in copies], float) for name in cls.parameters]
        state, *outcome = cls.advance(list(states), list(actions.T.astype(float).clip(-1.0, 1.0)), *parameters)
        return Step(np.array(state).T, *(part if part is None else np.full(len(copies), part) for part in outcome))

    def render(self) -> Any:
        return self.draw().pixels() if self.render_mode == "rgb_array" else None
