"""The base of vehicles that follow a moving target, and of the rough models that planners are given of them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from rlcli.tasks.canvas import Canvas
from rlcli.tasks.offers import Model

STEP_SECONDS = 0.05
# The times for which a course has targets. It then stays at its last.
CLOCK = np.arange(801) * STEP_SECONDS


@dataclass(frozen=True)
class TrackingModel(Model):
    """An observation is the body's state, the last action, the body's target, and the seconds since the start."""

    course: str

    # Of the squared error in each entry of the body's state, and of the squared change in each action.
    error_weights: ClassVar[np.ndarray]
    change_weights: ClassVar[np.ndarray]

    @abstractmethod
    def targets(self) -> np.ndarray:
        """A column for each time of the clock."""

    @abstractmethod
    def advance(self, body: np.ndarray, action: np.ndarray, parameters: np.ndarray) -> np.ndarray: ...

    def target_at(self, seconds: np.ndarray) -> np.ndarray:
        return self.targets().take(np.rint(seconds / STEP_SECONDS).astype(int), 1, mode="clip")

    def observed(self, body: np.ndarray, action: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return np.concatenate([body, action, self.target_at(seconds), seconds[None]])

    def step(self, observation: np.ndarray, action: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        body = self.advance(observation[: len(self.error_weights)], action, parameters)
        return self.observed(body, action, observation[-1] + STEP_SECONDS)

    def reward(self, observation: np.ndarray, action: np.ndarray, next_observation: np.ndarray) -> np.ndarray:
        size = len(self.error_weights)
        error = next_observation[:size] - next_observation[-1 - size : -1]
        return -self.error_weights @ error**2 - self.change_weights @ (action - observation[size : -1 - size]) ** 2

    def guess(self, observation: np.ndarray) -> np.ndarray:
        size, seconds = len(self.error_weights), observation[-1] + STEP_SECONDS
        return self.observed(self.target_at(seconds), observation[size : -1 - size], seconds)


class Tracking(gym.Env[np.ndarray, np.ndarray], ABC):
    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / STEP_SECONDS)}  # noqa: RUF012
    dt = STEP_SECONDS
    courses: ClassVar[tuple[str, ...]]
    model_class: ClassVar[type[TrackingModel]]
    # How many of the body's first entries are its position, and how far from the target it is lost.
    dimensions: ClassVar[int]
    farthest: ClassVar[float]
    # The controls that hold it steady, with which it starts.
    trim: ClassVar[tuple[float, ...]]

    def __init__(self, course: str, render_mode: str | None) -> None:
        if (name := str(course).lower().replace("-", "_")) not in self.courses:
            raise ValueError(f"course must be one of {', '.join(self.courses)}, not {course!r}.")
        self.render_mode, self._model = render_mode, self.model_class(name)
        size, controls = len(self._model.error_weights), len(self.trim)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (2 * size + controls + 1,))
        self.action_space = gym.spaces.Box(-1, 1, (controls,))
        self._distance, self.path = 0.0, list[np.ndarray]()

    def known_model(self) -> TrackingModel:
        return self._model

    def reward_term_totals(self) -> dict[str, float]:
        return {"distance": self._distance}

    @abstractmethod
    def begin(self) -> None:
        """Draws whatever varies between episodes, and may move `body` from its first target."""

    @abstractmethod
    def move(self, action: np.ndarray) -> None:
        """Advances `body` as the real vehicle does. `servos` are where the controls have got to."""

    @abstractmethod
    def draw(self, body: np.ndarray, target: np.ndarray) -> Canvas: ...

    def sensed(self) -> np.ndarray:
        return self.body

    def _observe(self, action: np.ndarray) -> np.ndarray:
        seconds = np.array([len(self.path) * STEP_SECONDS])
        self.path.append(self.body[: self.dimensions, 0])
        self._truth = self._model.observed(self.body, action, seconds)
        return self._model.observed(self.sensed(), action, seconds)[:, 0].astype(np.float32)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.body, self.servos = self._model.targets()[:, :1].copy(), np.array(self.trim)[:, None]
        self._distance, self.path = 0.0, []
        self.begin()
        return self._observe(self.servos), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        before, controls = self._truth, np.asarray(action, float).reshape(-1, 1).clip(-1, 1)
        self.move(controls)
        observation = self._observe(controls)
        reward = self._model.reward(before, controls, self._truth).item()
        self.error = self.body[:, 0] - self._truth[-1 - len(self.body) : -1, 0]
        self._distance += (distance := float(np.linalg.norm(self.error[: self.dimensions])))
        if lost := not distance < self.farthest:
            # As if it stayed that far away, so that no learner gains by ending the episode.
            reward -= self.farthest**2 * max(len(CLOCK) - len(self.path), 1)
        return observation, reward, lost, False, {"is_success": not lost}

    def render(self) -> Any:
        target = self._truth[-1 - len(self.body) : -1, 0]
        return self.draw(self.body[:, 0], target).pixels() if self.render_mode == "rgb_array" else None
