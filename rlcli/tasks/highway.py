"""Driving faster than the traffic on a road of three lanes, after Abbeel and Ng (2004)."""

from collections import deque
from itertools import product
from math import prod
from typing import Any

import gymnasium as gym
import numpy as np

from rlcli.tasks import canvas
from rlcli.tasks.highway_styles import STYLES, Driver, check_style
from rlcli.tasks.highway_traffic import ALONGSIDE, EMPTY, LANES, LEFT, MIDDLE, RIGHT, ROAD, STATES, STEPS, Scene
from rlcli.tasks.values import Value

_STEPS_A_SECOND = 10
# The chance that a car comes into view in an empty lane, each time that the traffic falls back a cell.
_ARRIVAL = 0.15
_START = Scene(STEPS * MIDDLE, 0, [EMPTY] * len(ROAD))
# In metres, for the picture. A car of this size overlaps another exactly when they collide.
_STRIDE, _CELL, _LANE_WIDTH, _CAR = 25 / _STEPS_A_SECOND, 4.5, 4.0, (2.9, 1.8)
_DASH_PERIOD, _VIEW, _TRAIL_STEPS = 12.0, 45.0, 6
_ASPHALT, _GRAVEL, _GRASS, _GLASS = (88, 92, 98), (205, 195, 170), (170, 205, 150), (215, 230, 240)
_OWN = (90, 165, 255)


class Highway(gym.Env[Any, Any]):
    metadata = {"render_modes": ["rgb_array"], "render_fps": _STEPS_A_SECOND}  # noqa: RUF012
    dt = 1 / _STEPS_A_SECOND

    def __init__(self, style: str = "nice", render_mode: str | None = None) -> None:
        check_style(style)
        self.style, self.render_mode = style, render_mode
        self.observation_space, self.action_space = gym.spaces.Discrete(STATES), gym.spaces.Discrete(len(LANES))
        self._begin()

    def _begin(self) -> None:
        self.scene, self._trail = _START, deque([_START.position], _TRAIL_STEPS)
        self._collisions, self._lane_steps = 0, [0] * len(LANES)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._begin()
        return self.scene.state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        before = self.scene
        arrivals = [is_open and self.np_random.random() < _ARRIVAL for is_open in before.openings]
        self.scene = scene = before.after(int(action), arrivals)
        self._collisions += scene.collides and not (before.collides and before.lane == scene.lane)
        self._lane_steps[scene.lane] += 1
        self._trail.appendleft(scene.position)
        return scene.state, float(self._pay(scene)), False, False, {}

    def _pay(self, scene: Scene) -> Value:
        pay = STYLES[self.style]
        return np.asarray(pay.lanes)[scene.lane] + pay.collision * scene.collides

    def reward_term_totals(self) -> dict[str, float]:
        """The cars that were hit, and the steps in each lane."""
        return {"collisions": self._collisions} | dict(zip(LANES, self._lane_steps, strict=True))

    def teacher(self) -> Driver:
        return Driver(self.style)

    @property
    def initial_state_distrib(self) -> np.ndarray:
        return np.eye(1, STATES, _START.state)[0]

    def transition_table(self) -> dict[str, np.ndarray]:
        openings, outcomes = Scene.of(np.arange(STATES, dtype=np.int32)).openings, []
        for arrivals in product((False, True), repeat=len(ROAD)):
            chances = [_ARRIVAL * x if new else 1 - _ARRIVAL * x for x, new in zip(openings, arrivals, strict=True)]
            states = np.flatnonzero(chance := np.asarray(prod(chances))).astype(np.int32)
            scene = Scene.of(states)
            for action in range(len(LANES)):
                reached = scene.after(action, [np.full(len(states), new) for new in arrivals])
                actions, ends = np.full_like(states, action), np.zeros(len(states), bool)
                outcomes.append((states, actions, chance[states], reached.state, self._pay(reached), ends))
        names = ("state", "action", "probability", "next_state", "reward", "terminated")
        return dict(zip(names, map(np.concatenate, zip(*outcomes, strict=True)), strict=True))

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        scene, centre = self.scene, (_VIEW / 2 - 2.5 * _CELL, 0.0)
        picture = canvas.Canvas(centre, _VIEW)
        for lanes, colour in ((_VIEW, _GRASS), (len(LANES), _GRAVEL), (len(ROAD), _ASPHALT)):
            picture.box(centre, 2 * _VIEW, lanes * _LANE_WIDTH, colour)
        for edge in (LEFT - 0.5, RIGHT + 0.5):
            picture.box((centre[0], _across(edge)), 2 * _VIEW, 0.2, canvas.PAPER)
        for along in np.arange(-_VIEW, 2 * _VIEW, _DASH_PERIOD) - _STRIDE * sum(self._lane_steps) % _DASH_PERIOD:
            for edge in (MIDDLE - 0.5, MIDDLE + 0.5):
                picture.box((along, _across(edge)), 3, 0.2, canvas.PAPER)
        picture.line([(-_STRIDE * age, _across(x / STEPS)) for age, x in enumerate(self._trail)], _OWN)
        if scene.collides:
            picture.disc((0, _across(scene.position / STEPS)), 2.6, canvas.DANGER)
        for lane, cell in zip(ROAD, scene.cells, strict=True):
            if cell != EMPTY:
                _draw_car(picture, _CELL * (ALONGSIDE - cell - (scene.phase - 1) / STEPS), lane, canvas.LIMB)
        _draw_car(picture, 0, scene.position / STEPS, _OWN)
        return picture.pixels()


def _across(lane: float) -> float:
    """The driver heads to the right of the picture, so its left is up."""
    return _LANE_WIDTH * (MIDDLE - lane)


def _draw_car(picture: canvas.Canvas, along: float, lane: float, colour: canvas.Colour) -> None:
    picture.box((along, _across(lane)), *_CAR, colour)
    picture.box((along + 0.5, _across(lane)), 0.5, _CAR[1] - 0.4, _GLASS)
