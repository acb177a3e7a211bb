"""The cart-pole tasks of Duan et al. (2016), and VIME's sparse one."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from rlcli.tasks import canvas
from rlcli.tasks.array_task import ArrayTask, Step
from rlcli.tasks.cart_pole_physics import POLE_WIDTH, move
from rlcli.tasks.values import Value, choose

_NEWTONS = 10.0
_BALANCING_TRACK, _SWINGING_TRACK, _FALLEN = 2.4, 3.0, 0.2


class CartPole(ArrayTask):
    observation_size = 4
    parameters = ("pole_length",)
    pole_length = 1.0
    half_track: ClassVar[float]
    start_middle: ClassVar[tuple[float, ...]]
    start_spread: ClassVar[tuple[float, ...]]

    def start(self) -> Sequence[float]:
        place, speed, angle, spin = (self.start_middle + self.np_random.uniform(-1, 1, 4) * self.start_spread).tolist()
        out, up = -self.pole_length / 2 * np.sin(angle), self.pole_length / 2 * np.cos(angle)
        return place, speed, angle, spin, place + out, up, speed - spin * up, spin * out

    def draw(self) -> canvas.Canvas:
        place, _, angle, _, pole_x, pole_y, *_ = self.state
        picture = canvas.Canvas((0, 0), 2 * self.half_track + 1.6)
        picture.box((0, -0.1), 2 * self.half_track, 0.03, canvas.GROUND)
        for side in (-1, 1):
            picture.box((side * self.half_track, -0.1), 0.04, 0.4, canvas.DANGER)
        picture.box((place, -0.1), 0.6, 0.3, canvas.BODY)
        picture.box((pole_x, pole_y), POLE_WIDTH, self.pole_length, canvas.LIMB, angle)
        picture.disc((place, 0), 0.04, canvas.PAPER)
        return picture


class CartPoleBalancing(CartPole):
    half_track = _BALANCING_TRACK
    start_middle, start_spread = (0, 0, 0, 0), (0.12, 0.2, 0.01, 0.2)

    @staticmethod
    def advance(state: Sequence[Value], action: Sequence[Value], pole_length: Value) -> Step:
        force = _NEWTONS * action[0]
        state = place, _, angle, *_ = move(state, force, pole_length)
        failed = (abs(place) > _BALANCING_TRACK) | (abs(angle) > _FALLEN)
        return Step(state, choose(failed, 0.0, 10 - (1 - np.cos(angle)) - 1e-5 * force * force), failed)


class CartPoleSwingUp(CartPole):
    half_track = _SWINGING_TRACK
    start_middle, start_spread = (0, 0, np.pi, 0), (1, 2, 1, 3)

    @staticmethod
    def advance(state: Sequence[Value], action: Sequence[Value], pole_length: Value) -> Step:
        state = place, _, angle, *_ = move(state, _NEWTONS * action[0], pole_length)
        off_track = abs(place) > _SWINGING_TRACK
        return Step(state, choose(off_track, -100.0, np.cos(angle)), off_track)


class SparseCartPoleSwingUp(CartPoleSwingUp):
    @staticmethod
    def advance(state: Sequence[Value], action: Sequence[Value], pole_length: Value) -> Step:
        dense = CartPoleSwingUp.advance(state, action, pole_length)
        return Step(dense.state, choose(dense.reward > 0.8, 1.0, 0.0), dense.terminated)
