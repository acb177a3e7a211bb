"""The wrapper that decides which states are filmed, and for how long each is shown."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, Protocol, SupportsFloat

import gymnasium as gym
import numpy as np

from rlcli.video.cameras import Camera

SLOW_STEP_SECONDS = Fraction(1, 10)

# Draws on a frame, given the observation of that moment.
Marks = Callable[[np.ndarray, Any], np.ndarray]


class Screen(Protocol):
    shortest_frame: Fraction
    frames_shown: int
    is_late: bool

    def show(self, frame: np.ndarray, seconds: Fraction) -> None: ...

    def close(self) -> None: ...


class Recorder(gym.Wrapper):
    """Shows every `stride`-th state, counting across episodes so that rounding never adds up."""

    def __init__(self, env: gym.Env, camera: Camera, screens: Sequence[Screen], marks: Marks | None = None) -> None:
        super().__init__(env)
        self._camera, self._marks = camera, marks
        self._screens = screens
        step_seconds = Fraction(camera.step_seconds).limit_denominator(100_000)
        self._stride = math.ceil(max(screen.shortest_frame for screen in screens) / step_seconds)
        # n steps pass through n + 1 states. Where the eye would miss one, a step shows its start and then its end.
        self._splits_steps = step_seconds >= SLOW_STEP_SECONDS
        self._frame_seconds = step_seconds / 2 if self._splits_steps else step_seconds * self._stride
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        start = self.env.reset(seed=seed, options=options)
        self._capture_if_due(start[0])
        return start

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        outcome = self.env.step(action)
        if self._steps % self._stride == 0:
            self._show()
        self._steps += 1
        self._capture_if_due(outcome[0])
        if self._splits_steps:
            self._show()
        return outcome

    def _capture_if_due(self, observation: Any) -> None:
        if self._steps % self._stride == 0 and not all(screen.is_late for screen in self._screens):
            frame = self._camera.capture()
            self._frame = self._marks(frame, observation) if self._marks else frame

    def _show(self) -> None:
        for screen in self._screens:
            screen.show(self._frame, self._frame_seconds)
