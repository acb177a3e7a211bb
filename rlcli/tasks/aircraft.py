"""A small fixed-wing aircraft, as a point mass that banks. After Abbeel, Quigley and Ng (2006)."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from rlcli.tasks import canvas, sky
from rlcli.tasks.loops import LOOPS, loop
from rlcli.tasks.tracking import CLOCK, STEP_SECONDS, Tracking, TrackingModel

_GRAVITY, _RADIUS, _SPEED = 9.81, 50.0, 18.0
# The real aircraft: less thrust, more drag, less lift and a slower roll than the model's.
_REAL = np.array([2.6, 0.0095, 0.027, 0.027, 2.4])
_SERVO_SECONDS, _WIND, _PROPELLER_ROLL, _INDUCED_DRAG = np.array([[0.5], [0.1], [0.15]]), (1.0, -1.5, 0), 0.1, 0.004
_SUBSTEPS, _TURBULENCE = 2, np.array([[0], [0], [0], [0.003], [0], [0.0002], [0.001]])
_OUTLINE = np.array([[4, 0, 0], [-6, 0, 0], [-6, 0, -2]]).T, np.array([[0, -7, 0], [0, 7, 0]]).T


@cache
def _targets(course: str) -> np.ndarray:
    (place, heading), level = loop(course, _RADIUS, _SPEED), np.zeros(len(CLOCK))
    bank = np.arctan(_SPEED * np.gradient(heading, STEP_SECONDS) / _GRAVITY)
    return np.vstack([place, level, level + _SPEED, heading, level, bank])


def _rates(body: np.ndarray, controls: np.ndarray, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Also the lift on a unit of mass."""
    (speed, heading, climb, bank), (throttle, elevator, aileron) = body[3:], controls
    thrust, drag, wing, tail, roll = parameters
    lift, level = (wing + tail * elevator) * speed * speed, speed * np.cos(climb)
    travel = [level * np.cos(heading), level * np.sin(heading), -speed * np.sin(climb)]
    gain = thrust * (1 + throttle) - drag * speed * speed - _GRAVITY * np.sin(climb)
    turns = [lift * np.sin(bank) / level, (lift * np.cos(bank) - _GRAVITY * np.cos(climb)) / speed, roll * aileron]
    return np.array([*travel, gain, *turns]), lift


@dataclass(frozen=True)
class PointAircraft(TrackingModel):
    """The body is north, east, down, the airspeed, and the angles of heading, climb and bank."""

    state_size = 10
    parameters = (3.0, 0.008, 0.03, 0.03, 3.0)
    error_weights = np.array([1, 1, 1, 0.1, 1, 1, 1.0])
    change_weights = np.full(3, 100.0)

    def targets(self) -> np.ndarray:
        return _targets(self.course)

    def advance(self, body: np.ndarray, action: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        halfway = body + STEP_SECONDS / 2 * _rates(body, action, parameters)[0]
        return body + STEP_SECONDS * _rates(halfway, action, parameters)[0]


class Aircraft(Tracking):
    courses, model_class = LOOPS, PointAircraft
    dimensions, farthest, trim = 3, 40.0, (0.2, 0.1, 0.0)

    def __init__(self, course: str = "figure_eight", render_mode: Any = None) -> None:
        super().__init__(course, render_mode)

    def begin(self) -> None:
        self.body[:3] += 0.05 * self.np_random.normal(size=(3, 1))

    def move(self, action: np.ndarray) -> None:
        seconds = STEP_SECONDS / _SUBSTEPS
        for _ in range(_SUBSTEPS):
            self.servos = action + np.exp(-seconds / _SERVO_SECONDS) * (self.servos - action)
            rates, lift = _rates(self.body, self.servos, _REAL)
            rates[:3, 0] += _WIND
            rates[3] -= _INDUCED_DRAG * lift * lift
            rates[6] -= _PROPELLER_ROLL * (1 + self.servos[0])
            self.body = self.body + seconds * rates
        self.body += _TURBULENCE * self.np_random.normal(size=(7, 1))

    def draw(self, body: np.ndarray, target: np.ndarray) -> canvas.Canvas:
        picture = sky.scene(self._model.targets()[:3], np.transpose(self.path), width=260, height=40)
        for state, colour in ((target, canvas.GOAL), (body, canvas.LIMB)):
            sky.vehicle(picture, state[:3], Rotation.from_euler("ZYX", state[4:]).as_matrix(), _OUTLINE, colour)
        return picture
