"""A point mass that must pass via points on time, and then stand at a goal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from rlcli.tasks import canvas
from rlcli.tasks.offers import Script

START, GOAL = (-1.0, 0.0), (1.0, 0.0)
# Each is x, y and the second at which it is due.
VIA = ((-0.4, 0.5, 1.3), (0.4, -0.4, 2.6))
STEP_SECONDS, ARRIVAL_SECONDS = 0.05, 4.0
TOLERANCE, STANDING_SPEED = 0.05, 0.1
_ACCELERATION, _DRAG = 8.0, 0.5
_VIA_COST, _GOAL_COST, _EFFORT_COST = 100.0, 5.0, 0.2
_FARTHEST, _MOST_VIA = 10, 20


@dataclass(frozen=True)
class ViaTeacher(Script):
    """Follows a spline, with a shaking hand. It cuts each corner by a share of its distance from the straight line."""

    via: tuple[tuple[float, float, float], ...] = VIA
    corner_cutting: float = 0.3
    tremor: float = 0.05

    def act(self, observation: np.ndarray, memory: np.ndarray) -> np.ndarray:
        from scipy.interpolate import CubicSpline

        position, velocity, goal, (now,) = np.split(observation, [2, 4, 6])
        knots = np.array([(*START, 0), *self.via, (*goal, ARRIVAL_SECONDS)])
        straight = START + knots[:, 2:] / ARRIVAL_SECONDS * (goal - START)
        path = CubicSpline(
            knots[:, 2], knots[:, :2] + self.corner_cutting * (straight - knots[:, :2]), bc_type="clamped"
        )
        time = min(now, ARRIVAL_SECONDS)
        push = 30 * (path(time) - position) + 10 * (path(time, 1) - velocity) + path(time, 2) * (now < ARRIVAL_SECONDS)
        return push / _ACCELERATION + self.tremor * np.random.standard_normal(2)


def _numbers(written: Any, shape: tuple[int, ...], message: str) -> np.ndarray:
    try:
        numbers = np.array(written, float)
    except (TypeError, ValueError):
        raise ValueError(message) from None
    if numbers.shape != shape or not (abs(numbers) <= _FARTHEST).all():
        raise ValueError(message)
    return numbers


class ViaPoints(gym.Env[np.ndarray, np.ndarray]):
    """It observes its position, its velocity, the goal and the time. An action is a force."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / STEP_SECONDS)}  # noqa: RUF012
    dt = STEP_SECONDS

    def __init__(
        self, goal: Any = GOAL, goal_spread: float = 0.0, via: Sequence[Any] = VIA, render_mode: str | None = None
    ) -> None:
        self._centre = _numbers(goal, (2,), f"goal must be [x, y], each from -{_FARTHEST} to {_FARTHEST}.")
        self._spread = _numbers(goal_spread, (), message := f"goal_spread must be from 0 to {_FARTHEST}.")
        if self._spread < 0:
            raise ValueError(message)
        message = f"via must list up to {_MOST_VIA} of [x, y, seconds], a step or more apart, between 0 and 4 seconds."
        if not isinstance(via, list | tuple) or len(via) > _MOST_VIA:
            raise ValueError(message)
        self.via = np.array([_numbers(point, (3,), message) for point in via]).reshape(-1, 3)
        self._due = np.rint(self.via[:, 2] / STEP_SECONDS)
        if (np.diff([0, *self._due, round(ARRIVAL_SECONDS / STEP_SECONDS)]) < 1).any():
            raise ValueError(message)
        self.render_mode, self._totals = render_mode, np.zeros(3)
        self.observation_space, self.action_space = gym.spaces.Box(-np.inf, np.inf, (7,)), gym.spaces.Box(-1, 1, (2,))

    def teacher(self) -> ViaTeacher:
        return ViaTeacher(tuple(map(tuple, self.via.tolist())))

    def reward_term_totals(self) -> dict[str, float]:
        return dict(zip(("via", "goal", "effort"), self._totals.tolist(), strict=True))

    def _observation(self) -> np.ndarray:
        return np.concatenate([self._trail[-1], self._velocity, self.goal, [self._steps * STEP_SECONDS]], dtype="f")

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.goal = self._centre + self._spread * self.np_random.uniform(-1, 1, 2)
        self._trail, self._velocity, self._steps = [np.array(START)], np.zeros(2), 0
        self._totals, self._misses = np.zeros(3), list[float]()
        return self._observation(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        push, self._steps = np.asarray(action, float).clip(-1, 1), self._steps + 1
        self._velocity = self._velocity + STEP_SECONDS * (_ACCELERATION * push - _DRAG * self._velocity)
        self._trail.append(position := self._trail[-1] + STEP_SECONDS * self._velocity)
        miss, passed = 0.0, len(self._misses)
        if passed < len(self.via) and self._steps == self._due[passed]:
            self._misses.append(miss := np.hypot(*position - self.via[passed, :2]))
        away, speed = np.hypot(*position - self.goal), np.hypot(*self._velocity)
        late = self._steps * STEP_SECONDS >= ARRIVAL_SECONDS
        costs = np.array([_VIA_COST * miss, _GOAL_COST * late * (away + speed / 10), _EFFORT_COST * push @ push])
        self._totals += costs
        success = bool(late and speed < STANDING_SPEED and max([away, *self._misses]) < TOLERANCE)
        return self._observation(), -float(costs.sum()), False, False, {"is_success": success}

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        targets = np.vstack([START, self.via[:, :2], self.goal])
        low, high = targets.min(0), targets.max(0)
        picture = canvas.Canvas(tuple((low + high) / 2), max((high - low + 0.8) * (1, 1.5)))
        picture.line(map(tuple, targets), canvas.GROUND, 1)
        colours = [canvas.GOAL if miss < TOLERANCE else canvas.DANGER for miss in self._misses]
        for point, colour in zip(self.via, colours + [canvas.LIMB] * len(self.via), strict=False):
            picture.disc(tuple(point[:2]), TOLERANCE, colour)
        picture.box(tuple(self.goal), 2 * TOLERANCE, 2 * TOLERANCE, canvas.GOAL)
        picture.line(map(tuple, self._trail), canvas.BODY)
        picture.disc(tuple(self._trail[-1]), 0.025, canvas.BODY)
        return picture.pixels()
