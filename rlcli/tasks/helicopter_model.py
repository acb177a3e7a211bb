"""A helicopter's courses, and its rigid-body model. The axes are north, east and down."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from rlcli.tasks import attitude
from rlcli.tasks.tracking import CLOCK, STEP_SECONDS, TrackingModel

GRAVITY = np.array([[0.0], [0.0], [9.81]])
POSITION, ATTITUDE, VELOCITY, RATES = slice(0, 3), slice(3, 7), slice(7, 10), slice(10, 13)
COURSES = ("hover", "nose_in", "tail_in", "flip")
FUNNEL_RADIUS, FUNNEL_SPEED = 5.0, 5.0
FLIP_START, FLIP_SECONDS = 3.0, 4.0


def _eased(start: float, seconds: float) -> np.ndarray:
    share = ((CLOCK - start) / seconds).clip(0, 1)
    return share * share * (3 - 2 * share)


def _rate(values: np.ndarray) -> np.ndarray:
    return np.gradient(values, STEP_SECONDS, axis=1)


def _funnel(heading: float) -> tuple[np.ndarray, np.ndarray]:
    """Sideways round a circle, tilted so that the rotor alone supplies the force."""
    angle = np.cumsum(_eased(2, 4) - _eased(23, 4)) * STEP_SECONDS * FUNNEL_SPEED / FUNNEL_RADIUS
    position = -FUNNEL_RADIUS * np.array([np.cos(angle), np.sin(angle), 0 * angle])
    down = (GRAVITY - _rate(_rate(position))).T
    down /= np.linalg.norm(down, axis=1, keepdims=True)
    right = np.cross(down, np.array([np.cos(angle + heading), np.sin(angle + heading), 0 * angle]).T)
    right /= np.linalg.norm(right, axis=1, keepdims=True)
    turns = Rotation.from_matrix(np.stack([np.cross(right, down), right, down], 2)).as_quat(scalar_first=True).T
    # Each lap changes the quaternion's sign, which must not jump back.
    return position, turns * np.cumprod(np.append(1, np.sign((turns[:, 1:] * turns[:, :-1]).sum(0))))


@cache
def targets(course: str) -> np.ndarray:
    if course in ("nose_in", "tail_in"):
        position, turns = _funnel(0.0 if course == "nose_in" else np.pi)
    else:
        half = -np.pi * _eased(FLIP_START, FLIP_SECONDS) * (course == "flip")
        position, turns = np.zeros((3, len(CLOCK))), np.array([np.cos(half), 0 * half, np.sin(half), 0 * half])
    return np.concatenate([position, turns, _rate(position), attitude.turn_between(turns, _rate(turns))])


def accelerations(
    airspeed: np.ndarray, rates: np.ndarray, controls: np.ndarray, parameters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In the body's axes: the force on a unit of mass, and the change in the rates."""
    drag, push, damping, authority, bias = parameters[:15].reshape(5, 3, 1)
    force = push - drag * airspeed
    force[2] -= parameters[15] * controls[3]
    return force, bias - damping * rates + authority * controls[:3]


def integrated(body: np.ndarray, axes: np.ndarray, force: np.ndarray, spin: np.ndarray, seconds: float) -> np.ndarray:
    velocity, rates = body[VELOCITY] + seconds * ((axes * force).sum(1) + GRAVITY), body[RATES] + seconds * spin
    turned = attitude.turned(body[ATTITUDE], seconds / 2 * (body[RATES] + rates))
    return np.concatenate([body[POSITION] + seconds / 2 * (body[VELOCITY] + velocity), turned, velocity, rates])


@dataclass(frozen=True)
class HelicopterModel(TrackingModel):
    state_size = 17
    # Round guesses, in the order of `accelerations`, for a helicopter that nobody has measured.
    parameters = (0.2, 0.2, 0.2, 0, 0, 0, 5, 5, 5, 10, -10, 10, 0, 0, 0, 20)
    # Twice the distance between two quaternions is about their angle.
    error_weights = np.repeat([1, 4, 0.1, 0.1], [3, 4, 3, 3])
    change_weights = np.full(4, 30.0)

    def targets(self) -> np.ndarray:
        return targets(self.course)

    def advance(self, body: np.ndarray, action: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        axes = attitude.matrices(body[ATTITUDE])
        force, spin = accelerations((axes * body[VELOCITY, None]).sum(0), body[RATES], action, parameters)
        return integrated(body, axes, force, spin, STEP_SECONDS)
