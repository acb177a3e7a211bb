"""A pole hinged on a cart, stepped as Box2D steps it: move the bodies freely, then mend the hinge.

This loses energy when the pole spins quickly, as the original does and the equations of motion would not.
"""

from collections.abc import Sequence

import numpy as np

from rlcli.tasks.array_task import STEP_SECONDS
from rlcli.tasks.values import Value

GRAVITY, CART_MASS, POLE_WIDTH = 10.0, 1.0, 0.1
_DENSITY = 1.0


def move(state: Sequence[Value], force: Value, pole_length: Value) -> tuple[Value, ...]:
    """The state is the cart's place and speed, the pole's angle and spin, and the pole centre's place and velocity.

    The angle is anticlockwise from upright, and heights are measured from the hinge.
    """
    place, speed, angle, spin, pole_x, pole_y, pole_vx, pole_vy = state
    arm, mass = pole_length / 2, _DENSITY * POLE_WIDTH * pole_length
    inertia = mass * (pole_length * pole_length + POLE_WIDTH * POLE_WIDTH) / 12
    total_mass, hinged_inertia = CART_MASS + mass, inertia + mass * arm * arm

    def joined(along: Value, about: Value, pole_x: Value, pole_y: Value, out: Value, up: Value) -> tuple[Value, Value]:
        """The speed and spin, with the hinge whole, that keep the bodies' momentum along the track and about it."""
        along, about = along + mass * pole_x, about + mass * (out * pole_y - up * pole_x)
        coupling = mass * up
        determinant = total_mass * hinged_inertia - coupling * coupling
        return (
            (hinged_inertia * along + coupling * about) / determinant,
            (total_mass * about + coupling * along) / determinant,
        )

    out, up = -arm * np.sin(angle), arm * np.cos(angle)
    momentum = CART_MASS * speed + STEP_SECONDS * force
    speed, spin = joined(momentum, inertia * spin, pole_vx, pole_vy - STEP_SECONDS * GRAVITY, out, up)
    pole_vx, pole_vy = speed - spin * up, spin * out

    place, angle = place + STEP_SECONDS * speed, angle + STEP_SECONDS * spin
    pole_x, pole_y = pole_x + STEP_SECONDS * pole_vx, pole_y + STEP_SECONDS * pole_vy
    out, up = -arm * np.sin(angle), arm * np.cos(angle)
    shift, turn = joined(0.0, 0.0, pole_x - place - out, pole_y - up, out, up)
    place, angle = place + shift, angle + turn
    return place, speed, angle, spin, place + out - turn * up, up + turn * out, pole_vx, pole_vy
