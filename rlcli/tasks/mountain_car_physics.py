"""A box sliding in a valley, stepped as Box2D steps it.

Each step removes the velocity that the contacts forbid, moves in a straight line, and eases the box out of the track.
That, and the underside scraping, lose far more energy than friction does: it is what makes the task hard.
"""

from collections.abc import Sequence

import numpy as np

from rlcli.tasks.array_task import STEP_SECONDS
from rlcli.tasks.valley_contacts import GYRATION, End, Motion, dot
from rlcli.tasks.values import Value, larger, within

MASS, FRICTION, GRAVITY = 0.4, 0.01, 10.0
# In each step Box2D restores this share of the resting gap. It stops a body that would pass the least gap.
_EASING, _RESTING_GAP, _LEAST_GAP = 0.2, 0.015, 0.005


def resting_height(valley_width: float) -> float:
    """Of the box's centre, at the bottom of the valley."""
    corner = End(1, 0.0, 0.0, 0.0, 1.0, valley_width).corner
    return float((_RESTING_GAP - corner.gap) / corner.normal_y)


def _plus(motion: Motion, amount: Value, other: Motion) -> Motion:
    return motion[0] + amount * other[0], motion[1] + amount * other[1], motion[2] + amount * other[2]


def _pushes(rear: Motion, rear_need: Value, front: Motion, front_need: Value) -> tuple[Value, Value]:
    """The least pushes that lift each end by at least its need. The track cannot pull."""
    rear_own, front_own, shared = dot(rear, rear), dot(front, front), dot(rear, front)
    front_push = larger((rear_own * front_need - shared * rear_need) / (rear_own * front_own - shared * shared), 0.0)
    rear_push = larger((rear_need - shared * front_push) / rear_own, 0.0)
    return rear_push, larger((front_need - shared * rear_push) / front_own, 0.0)


def _next_velocity(x: Value, y: Value, angle: Value, earlier: Motion, force: Value, valley_width: Value) -> Motion:
    sin, cos, thrust = np.sin(angle), np.cos(angle), STEP_SECONDS / MASS * force
    velocity = (earlier[0] + thrust * cos, earlier[1] + thrust * sin - STEP_SECONDS * GRAVITY, earlier[2])
    rear, front = (End(side, x, y, sin, cos, valley_width).bearing(earlier) for side in (-1, 1))
    rear_lift, front_lift = rear.lift(), front.lift()
    rear_push, front_push = _pushes(rear_lift, -rear.opening(velocity), front_lift, -front.opening(velocity))
    velocity = _plus(_plus(velocity, rear_push, rear_lift), front_push, front_lift)
    for slip, push in ((rear.slip(), rear_push), (front.slip(), front_push)):
        velocity = _plus(velocity, within(-dot(slip, velocity) / dot(slip, slip), FRICTION * push), slip)
    return velocity


def _easing(x: Value, y: Value, angle: Value, valley_width: Value) -> Motion:
    sin, cos = np.sin(angle), np.cos(angle)
    rear, front = (End(side, x, y, sin, cos, valley_width).corner for side in (-1, 1))
    rear_need, front_need = (larger(_EASING * (_RESTING_GAP - gap), _LEAST_GAP - gap) for gap in (rear.gap, front.gap))
    rear_lift, front_lift = rear.lift(), front.lift()
    rear_push, front_push = _pushes(rear_lift, rear_need, front_lift, front_need)
    return _plus(_plus((0.0, 0.0, 0.0), rear_push, rear_lift), front_push, front_lift)


def move(state: Sequence[Value], force: Value, valley_width: Value) -> tuple[Value, ...]:
    """The state is x, y and the anticlockwise angle, each followed by its rate."""
    x, vx, y, vy, angle, spin = state
    vx, vy, turning = _next_velocity(x, y, angle, (vx, vy, GYRATION * spin), force, valley_width)
    spin = turning / GYRATION
    x, y, angle = x + STEP_SECONDS * vx, y + STEP_SECONDS * vy, angle + STEP_SECONDS * spin
    shift_x, shift_y, turn = _easing(x, y, angle, valley_width)
    return x + shift_x, vx, y + shift_y, vy, angle + turn / GYRATION, spin
