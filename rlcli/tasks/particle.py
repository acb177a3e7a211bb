"""A particle that must reach one of several landmarks, which only a demonstration names (Duan et al., 2017)."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict

from rlcli.tasks import canvas
from rlcli.tasks.offers import Script

STEP_SECONDS, NEAR = 0.1, 0.05
_ACCELERATION, _DRAG, _APART, _EDGE = 3.0, 2.0, 0.25, 0.9
_COLOURS = [(214, 39, 40), (44, 160, 44), (255, 127, 14), (148, 103, 189), (23, 190, 207)]
_COLOURS += [(140, 86, 75), (227, 119, 194), (127, 127, 127), (188, 189, 34), (0, 0, 0)]


@dataclass(frozen=True)
class Seeker(Script):
    """A scripted teacher, which is told the target."""

    tremor: float = 0.1

    def act(self, observation: Any, memory: np.ndarray) -> np.ndarray:
        place, velocity, *landmarks = observation["state"].reshape(-1, 2)
        push = 3 * (landmarks[round(observation["hidden_state"][0])] - place) - 1.2 * velocity
        return push + self.tremor * np.random.normal(size=2)


class Particle(gym.Env[Any, np.ndarray]):
    """`state` is the particle's place and velocity, and then each landmark's place. `hidden_state` is the target."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / STEP_SECONDS)}  # noqa: RUF012
    dt = STEP_SECONDS

    def __init__(self, landmarks: int = 5, target: int | None = None, render_mode: str | None = None) -> None:
        if type(landmarks) is not int or not 2 <= landmarks <= len(_COLOURS):
            raise ValueError(f"landmarks must be a whole number from 2 to {len(_COLOURS)}, not {landmarks!r}.")
        if target is not None and (type(target) is not int or not 0 <= target < landmarks):
            raise ValueError(f"target must be a whole number from 0 to {landmarks - 1}, not {target!r}.")
        self.count, self._fixed, self.render_mode = landmarks, target, render_mode
        self.observation_space = Dict(
            state=Box(-20, 20, (4 + 2 * landmarks,)), hidden_state=Box(0, landmarks - 1, (1,))
        )
        self.action_space = Box(-1, 1, (2,))

    def teacher(self) -> Seeker:
        return Seeker()

    def _observation(self) -> dict[str, np.ndarray]:
        state = np.concatenate([self.path[-1], self.velocity, self.landmarks.ravel()], dtype=np.float32)
        return {"state": state, "hidden_state": np.array([self.target], np.float32)}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        places: list[np.ndarray] = []
        while len(places) <= self.count:
            place = self.np_random.uniform(-_EDGE, _EDGE, 2)
            places += [place] * all(np.hypot(*place - other) > _APART for other in places)
        self.path, self.velocity, self.landmarks = places[:1], np.zeros(2), np.array(places[1:])
        self.target = int(self.np_random.integers(self.count)) if self._fixed is None else self._fixed
        return self._observation(), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.velocity = self.velocity + STEP_SECONDS * (_ACCELERATION * np.clip(action, -1, 1) - _DRAG * self.velocity)
        self.path.append(self.path[-1] + STEP_SECONDS * self.velocity)
        distance = float(np.hypot(*self.path[-1] - self.landmarks[self.target]))
        return self._observation(), -distance, False, False, {"is_success": distance < NEAR}

    def render(self) -> Any:
        """It does not give the target away."""
        if self.render_mode != "rgb_array":
            return None
        picture = canvas.Canvas((0, 0), 3.3)
        for place, colour in zip(self.landmarks, _COLOURS, strict=False):
            picture.box(tuple(place), 0.14, 0.14, colour)
        picture.line(map(tuple, self.path), canvas.BODY, 1)
        picture.disc(tuple(self.path[-1]), 0.05, canvas.BODY)
        return picture.pixels()
