"""Footstep planning for a quadruped, after Kolter, Abbeel and Ng (2007). A reduction: it is kinematic."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from rlcli.tasks import canvas
from rlcli.tasks.footing import TERMS, FootstepTeacher, TrueCost
from rlcli.tasks.terrain import CELL_SIZE, GOAL, SHAPE, START, own_terrain, rough_terrain, terrain_seeds
from rlcli.tasks.walking import OTHER_FEET, at

# In the order in which they step: hind left, front left, hind right, front right.
STANCE = np.array([(-0.1, 0.06), (0.1, 0.06), (-0.1, -0.06), (0.1, -0.06)])
REACH, GOAL_RADIUS = 0.125, 0.06
_CORNER = CELL_SIZE * (np.array(SHAPE[::-1]) - 1)
_COSTLY = 5


class Footsteps(gym.Env[dict[str, Any], np.ndarray]):
    """An action is the point at which to put the next foot. The body follows the feet, and always faces along x."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, terrain: Any = None, heights: Any = None, render_mode: str | None = None) -> None:
        if terrain is not None and heights is not None:
            raise ValueError("give terrain or heights, not both. In a scenario, set the other to null.")
        self.render_mode, self._seeds = render_mode, terrain_seeds(0 if terrain is None else terrain)
        self._own = None if heights is None else own_terrain(heights)
        shapes = {"heights": SHAPE, "cell_size": (1,), "stance": (4, 2), "reach": (1,), "goal": (2,), "feet": (4, 2)}
        parts: dict[str, gym.Space[Any]] = {key: Box(-10, 10, shape) for key, shape in shapes.items()}
        self.observation_space = Dict(parts | {"foot": Discrete(4)})
        self.action_space = Box(np.zeros(2, np.float32), _CORNER.astype(np.float32))
        self._begin(self._seeds[0])
        self._first = self._observation()

    def _begin(self, seed: int) -> None:
        self.heights = rough_terrain(seed) if self._own is None else self._own
        self._cost, self._totals = TrueCost(self.heights, CELL_SIZE), np.zeros(len(TERMS))
        self.feet, self.foot = STANCE + START, 0
        self._trail, self._prints = [self.feet.mean(0)], list[tuple[np.ndarray, float]]()

    def _observation(self) -> dict[str, Any]:
        parts = {"heights": self.heights, "cell_size": [CELL_SIZE], "stance": STANCE, "reach": [REACH]}
        parts |= {"goal": GOAL, "feet": self.feet}
        return {key: np.array(part, np.float32) for key, part in parts.items()} | {"foot": self.foot}

    def survey(self) -> dict[str, Any]:
        """The first observation on the first of its terrains, to which labels refer."""
        return self._first

    def teacher(self) -> FootstepTeacher:
        return FootstepTeacher()

    def reward_term_totals(self) -> dict[str, float]:
        return dict(zip(TERMS, self._totals.tolist(), strict=True))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._begin(self._seeds[self.np_random.integers(len(self._seeds))])
        return self._observation(), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        home = self.feet.mean(0) + STANCE[self.foot]
        stretch = np.asarray(action, float) - home
        self.feet[self.foot] = (home + stretch * REACH / max(np.hypot(*stretch), REACH)).clip(0, _CORNER)
        cells = np.rint(self.feet / CELL_SIZE).astype(int)
        terms = self._cost.terms(cells[self.foot], at(self._cost.heights, cells[OTHER_FEET[self.foot]]))
        self._totals += terms
        self._prints.append((self.feet[self.foot].copy(), terms.sum()))
        self._trail.append(self.feet.mean(0))
        self.foot, arrived = (self.foot + 1) % 4, bool(np.hypot(*self._trail[-1] - GOAL) < GOAL_RADIUS)
        return self._observation(), -float(terms.sum()), arrived, False, {"is_success": arrived}

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        picture, body = canvas.Canvas(tuple(_CORNER / 2), _CORNER[0] + 4 * CELL_SIZE), self._trail[-1]
        level = (self.heights - self.heights.min()) / max(np.ptp(self.heights), 0.1)
        up, across = np.gradient(self.heights, CELL_SIZE)
        shades = (0.55 + 0.35 * level + 0.2 * np.tanh(across - up)).clip(0, 1)
        picture.image(shades[..., None] * (250, 240, 220), tuple(_CORNER / 2), CELL_SIZE)
        picture.disc(GOAL, GOAL_RADIUS, canvas.GOAL)
        for point, cost in self._prints:
            picture.disc(tuple(point), 0.009, canvas.DANGER if cost > _COSTLY else canvas.PAPER)
        picture.line(map(tuple, self._trail), canvas.BODY)
        for foot, hip in zip(self.feet, body + STANCE * (0.8, 0.4), strict=True):
            picture.line([tuple(hip), tuple(foot)], canvas.LIMB, 3)
            picture.disc(tuple(foot), 0.016, canvas.LIMB)
        picture.box(tuple(body), 0.18, 0.06, canvas.BODY)
        return picture.pixels()
