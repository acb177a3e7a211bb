"""The mountain car of Duan et al. (2016), and VIME's sparse one."""

from collections.abc import Sequence

import numpy as np

from rlcli.tasks import canvas
from rlcli.tasks.array_task import ArrayTask, Step
from rlcli.tasks.mountain_car_physics import move, resting_height
from rlcli.tasks.valley_contacts import HEIGHT, LENGTH, SEGMENTS, track_height
from rlcli.tasks.values import Value, choose

_GOAL, _LEFT_END = 0.6, -2.0


class MountainCar(ArrayTask):
    observation_size = 2
    parameters = ("valley_width",)
    valley_width = 4.0

    def start(self) -> Sequence[float]:
        return 0.0, self.np_random.uniform(-1, 1), resting_height(self.valley_width), 0.0, 0.0, 0.0

    @staticmethod
    def advance(state: Sequence[Value], action: Sequence[Value], valley_width: Value) -> Step:
        state = x, _, height, *_ = move(state, action[0], valley_width)
        return Step(state, height - 1, (x >= _GOAL) | (x <= _LEFT_END))

    def draw(self) -> canvas.Canvas:
        x, _, y, _, angle, _ = self.state
        picture = canvas.Canvas((0, 1), self.valley_width)
        across = np.linspace(-0.5, 0.5, SEGMENTS + 1) * self.valley_width
        track = zip(across, track_height(across, self.valley_width), strict=True)
        foot = track_height(_GOAL, self.valley_width)
        picture.box((_GOAL, foot + 0.3), 0.015, 0.7, canvas.GOAL)
        picture.polygon([(_GOAL, foot + 0.65), (_GOAL + 0.2, foot + 0.58), (_GOAL, foot + 0.51)], canvas.GOAL)
        picture.polygon([(across[0], -1), *track, (across[-1], -1)], canvas.GROUND)
        picture.box((x, y), LENGTH, HEIGHT, canvas.BODY, angle)
        return picture


class SparseMountainCar(MountainCar):
    @staticmethod
    def advance(state: Sequence[Value], action: Sequence[Value], valley_width: Value) -> Step:
        state, _, escaped, _ = MountainCar.advance(state, action, valley_width)
        return Step(state, choose(escaped, 1.0, 0.0), escaped, success=escaped)
