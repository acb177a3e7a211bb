"""A point mass among obstacles, after Guided Cost Learning (Finn et al., 2016)."""

from collections.abc import Sequence

import numpy as np

from rlcli.tasks import canvas
from rlcli.tasks.array_task import STEP_SECONDS, ArrayTask, Step
from rlcli.tasks.values import Value

GOAL, GOAL_RADIUS = (1.0, 0.0), 0.1
# The centre and radius of each.
OBSTACLES = ((-0.3, 0.5, 0.25), (-0.3, -0.45, 0.25), (0.35, 0.02, 0.2))
_START_CORNER, _START_SIZE = np.array([-1.3, -0.8]), np.array([0.4, 1.6])
_START_GRID = (4, 8)
DEMONSTRATED_STARTS = _START_CORNER + _START_SIZE * (np.array(list(np.ndindex(_START_GRID))) + 0.5) / _START_GRID
_ACCELERATION, _DRAG = 3.0, 2.0
_OBSTACLE_COST, _EFFORT_COST = 4.0, 0.05
# The distance's cusp at the goal is rounded off within this radius.
_ROUNDING = 0.05


def _squared_distance(x: Value, y: Value, to_x: float, to_y: float) -> Value:
    across, up = x - to_x, y - to_y
    return across * across + up * up


def _intrusion(x: Value, y: Value, centre_x: float, centre_y: float, radius: float) -> Value:
    """1 at an obstacle's centre, a half on its rim, and under 0.04 half a radius beyond."""
    square = _squared_distance(x, y, centre_x, centre_y) / (radius * radius)
    fourth_power = square * square
    return 1 / (1 + fourth_power * fourth_power)


class Navigation(ArrayTask):
    observation_size, action_size = 4, 2

    def __init__(self, starts: str = "demonstrated", render_mode: str | None = None) -> None:
        if starts not in ("demonstrated", "new"):
            raise ValueError(f"starts must be 'demonstrated' or 'new', not {starts!r}.")
        super().__init__(render_mode)
        self.starts = starts

    def start(self) -> Sequence[float]:
        if self.starts == "new":
            place = _START_CORNER + _START_SIZE * self.np_random.random(2)
        else:
            place = self.np_random.choice(DEMONSTRATED_STARTS)
        return *place.tolist(), 0.0, 0.0

    @staticmethod
    def advance(state: Sequence[Value], action: Sequence[Value]) -> Step:
        (x, y, vx, vy), (push_x, push_y) = state, action
        vx = vx + STEP_SECONDS * (_ACCELERATION * push_x - _DRAG * vx)
        vy = vy + STEP_SECONDS * (_ACCELERATION * push_y - _DRAG * vy)
        x, y = x + STEP_SECONDS * vx, y + STEP_SECONDS * vy
        remaining = _squared_distance(x, y, *GOAL)
        cost = np.sqrt(remaining + _ROUNDING**2) - _ROUNDING + _EFFORT_COST * (push_x * push_x + push_y * push_y)
        for obstacle in OBSTACLES:
            cost = cost + _OBSTACLE_COST * _intrusion(x, y, *obstacle)
        return Step((x, y, vx, vy), -cost, False, success=remaining < GOAL_RADIUS**2)

    def draw(self) -> canvas.Canvas:
        picture = canvas.Canvas((0, 0), 3.6)
        for x, y in DEMONSTRATED_STARTS:
            picture.disc((x, y), 0.01, canvas.GROUND)
        for x, y, radius in OBSTACLES:
            picture.disc((x, y), radius, canvas.DANGER)
        picture.disc(GOAL, GOAL_RADIUS, canvas.GOAL)
        picture.disc((self.state[0], self.state[1]), 0.04, canvas.BODY)
        return picture
