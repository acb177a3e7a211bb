"""A radio-controlled car, whose model is a kinematic bicycle. After Abbeel, Quigley and Ng (2006)."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from rlcli.tasks import canvas
from rlcli.tasks.loops import LOOPS, loop
from rlcli.tasks.tracking import CLOCK, STEP_SECONDS, Tracking, TrackingModel

_RADIUS, _SPEED, _WHEELBASE = 1.5, 1.5, 0.26
# The real car: a weaker motor, more drag, and less lock than the model's.
_REAL = np.array([4.2, 1.25, 0.52])
_SERVO_SECONDS, _STEERING_OFFSET, _UNDERSTEER, _SLIP, _SCRUB = np.array([[0.15], [0.1]]), 0.08, 0.06, 0.03, 0.1
_SUBSTEPS, _ROUGHNESS = 2, np.array([[0.0], [0.0], [0.001], [0.002]])


@cache
def _targets(course: str) -> np.ndarray:
    place, heading = loop(course, _RADIUS, _SPEED)
    return np.vstack([place, heading, np.full(len(CLOCK), _SPEED)])


def _rates(body: np.ndarray, controls: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    (_, _, heading, speed), (throttle, steering), (power, drag, lock) = body, controls, parameters
    turning = speed * np.tan(lock * steering) / _WHEELBASE
    return np.array([speed * np.cos(heading), speed * np.sin(heading), turning, power * throttle - drag * speed])


@dataclass(frozen=True)
class Bicycle(TrackingModel):
    """The body is x, y, the heading and the speed."""

    state_size = 6
    parameters = (5.0, 1.0, 0.6)
    error_weights = np.array([1, 1, 0.1, 0.1])
    change_weights = np.full(2, 1.0)

    def targets(self) -> np.ndarray:
        return _targets(self.course)

    def advance(self, body: np.ndarray, action: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        halfway = body + STEP_SECONDS / 2 * _rates(body, action, parameters)
        return body + STEP_SECONDS * _rates(halfway, action, parameters)


class RCCar(Tracking):
    courses, model_class = LOOPS, Bicycle
    dimensions, farthest, trim = 2, 3.0, (0.4, 0.0)

    def __init__(self, course: str = "figure_eight", render_mode: Any = None) -> None:
        super().__init__(course, render_mode)

    def begin(self) -> None:
        self.body[:3] += 0.01 * self.np_random.normal(size=(3, 1))

    def move(self, action: np.ndarray) -> None:
        seconds = STEP_SECONDS / _SUBSTEPS
        for _ in range(_SUBSTEPS):
            self.servos = action + np.exp(-seconds / _SERVO_SECONDS) * (self.servos - action)
            rates, speed = _rates(self.body, self.servos + [[0], [_STEERING_OFFSET]], _REAL), self.body[3]  # noqa: RUF005
            rates[2] /= 1 + _UNDERSTEER * speed * speed
            cornering = speed * rates[2]
            rates[:2] += _SLIP * cornering * np.array([rates[1], -rates[0]])
            rates[3] -= _SCRUB * np.abs(cornering) * np.sign(speed)
            self.body = self.body + seconds * rates
        self.body += _ROUGHNESS * self.np_random.normal(size=(4, 1))

    def draw(self, body: np.ndarray, target: np.ndarray) -> canvas.Canvas:
        picture = canvas.Canvas((0, 0), 7.5)
        picture.line(self._model.targets()[:2].T, canvas.GOAL, 2)
        picture.line(np.array(self.path), canvas.BODY, 1)
        picture.box((target[0], target[1]), 0.4, 0.2, canvas.GOAL, target[2])
        picture.box((body[0], body[1]), 0.36, 0.16, canvas.LIMB, body[2])
        return picture
