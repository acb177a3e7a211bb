"""An aerobatic helicopter in wind, with effects that its model lacks."""

from typing import Any

import numpy as np

from rlcli.tasks import attitude, canvas, sky
from rlcli.tasks.helicopter_model import ATTITUDE, COURSES, RATES, VELOCITY, HelicopterModel, accelerations, integrated
from rlcli.tasks.helicopter_pilot import Pilot
from rlcli.tasks.tracking import STEP_SECONDS, Tracking

# Abbeel and Coates's figures for their aerobatic helicopter, in the order of `accelerations`.
_MEASURED = np.array(
    [0.048, 0.12, 0.0005, 0, -0.57, 1.21, 3.47, 3.06, 2.58, 13.2, -9.21, 14.84, -0.086, 0.015, -0.139, 27.5]
)
_SUBSTEPS, _SERVO_SECONDS = 2, 0.06
_SQUARE_DRAG, _LIFT_FROM_AIRSPEED, _WEATHERVANE = np.array([[0.01], [0.02], [0.03]]), 0.1, 0.04
_GUST_SECONDS, _GUST_SHARE, _BUFFETING = 2.0, np.array([[0.3], [0.3], [0.15]]), 0.3
# Of position, attitude, velocity and rates.
_SENSOR_NOISE = np.repeat([0.02, 0.004, 0.05, 0.05], [3, 4, 3, 3])[:, None]
_DISC = 0.8 * np.array([np.cos(_ROUND := np.linspace(0, 2 * np.pi, 17)), np.sin(_ROUND), np.full(17, -0.35)])
_OUTLINE = np.array([[0.6, 0, 0], [-1.5, 0, 0], [-1.6, 0, -0.4]]).T, np.array([[0, 0, 0], [0, 0, -0.28]]).T, _DISC


class Helicopter(Tracking):
    courses, model_class = COURSES, HelicopterModel
    dimensions, farthest, trim = 3, 20.0, (0.0, 0.0, 0.0, 0.4)

    def __init__(self, course: str = "hover", wind: float = 3.0, noise: float = 1.0, render_mode: Any = None) -> None:
        for name, value in (("wind", wind), ("noise", noise)):
            if type(value) not in (int, float) or not 0 <= value <= 30:
                raise ValueError(f"{name} must be a number from 0 to 30, not {value!r}.")
        super().__init__(course, render_mode)
        self.wind, self.noise = float(wind), float(noise)

    def teacher(self) -> Pilot:
        return Pilot(self._model.course)

    def begin(self) -> None:
        bearing = self.np_random.uniform(0, 2 * np.pi)
        self._steady = np.array([[np.cos(bearing)], [np.sin(bearing)], [0.0]])
        self._gust = self.np_random.normal(size=(3, 1))

    def move(self, action: np.ndarray) -> None:
        kept, (gust, buffeting) = np.exp(-STEP_SECONDS / _GUST_SECONDS), self.np_random.normal(size=(2, 3, 1))
        self._gust = kept * self._gust + np.sqrt(1 - kept * kept) * gust
        air, seconds = self.wind * (self._steady + _GUST_SHARE * self._gust), STEP_SECONDS / _SUBSTEPS
        for _ in range(_SUBSTEPS):
            self.servos = action + np.exp(-seconds / _SERVO_SECONDS) * (self.servos - action)
            axes = attitude.matrices(self.body[ATTITUDE])
            airspeed = axes[..., 0].T @ (self.body[VELOCITY] - air)
            force, spin = accelerations(airspeed, self.body[RATES], self.servos, _MEASURED)
            force -= _SQUARE_DRAG * airspeed * np.abs(airspeed)
            force[2] -= _LIFT_FROM_AIRSPEED * np.hypot(airspeed[0], airspeed[1]) * self.servos[3]
            spin[2] += _WEATHERVANE * airspeed[1]
            self.body = integrated(self.body, axes, force, spin + _BUFFETING * self.noise * buffeting, seconds)

    def sensed(self) -> np.ndarray:
        body = self.body + self.noise * _SENSOR_NOISE * self.np_random.normal(size=_SENSOR_NOISE.shape)
        body[ATTITUDE] /= np.linalg.norm(body[ATTITUDE])
        return body

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        observation, reward, crashed, _, _ = super().step(action)
        # A flip that was left out ends level, with the quaternion's other sign.
        has_turned = bool(np.linalg.norm(self.error[ATTITUDE]) < 0.5)
        return observation, reward, crashed, False, {"is_success": has_turned and not crashed}

    def draw(self, body: np.ndarray, target: np.ndarray) -> canvas.Canvas:
        picture = sky.scene(self._model.targets()[:3], np.transpose(self.path), width=22, height=5)
        for state, colour in ((target, canvas.GOAL), (body, canvas.LIMB)):
            sky.vehicle(picture, state[:3], attitude.matrices(state[ATTITUDE, None])[..., 0], _OUTLINE, colour)
        return picture
