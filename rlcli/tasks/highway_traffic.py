"""The highway's states and how they follow one another. Each function takes numbers, or arrays of them."""

from collections.abc import Sequence
from typing import NamedTuple

from rlcli.tasks.values import Value, choose, within

LANES = ("left_shoulder", "left_lane", "middle_lane", "right_lane", "right_shoulder")
LEFT_SHOULDER, LEFT, MIDDLE, RIGHT, RIGHT_SHOULDER = range(5)
ROAD = (LEFT, MIDDLE, RIGHT)
# A car passes through ten cells, from seven ahead of the driver to two behind.
ALONGSIDE, EMPTY = 7, 10
# The steps in which a car falls back one cell, and in which the driver moves over one lane.
STEPS = 3
_GAPS = EMPTY + 1
STATES = len(LANES) * _GAPS ** len(ROAD) * STEPS**2


def _digit(own_lane: Value, lane: int) -> Value:
    """The driver's own lane comes first, or the one beside its shoulder, so that features can read it."""
    return (lane - MIDDLE - within(own_lane - MIDDLE, 1)) % len(ROAD)


class Scene(NamedTuple):
    # In thirds of a lane, from the centre of the left shoulder.
    position: Value
    # The steps that the cars have spent in their cells.
    phase: Value
    # The cell of the car in each lane of the road.
    cells: Sequence[Value]

    @classmethod
    def of(cls, state: Value) -> "Scene":
        rest, lane = divmod(state, len(LANES))
        rest, traffic = divmod(rest, _GAPS ** len(ROAD))
        phase, offset = divmod(rest, STEPS)
        return cls(STEPS * lane + offset - 1, phase, [traffic // _GAPS ** _digit(lane, each) % _GAPS for each in ROAD])

    @property
    def state(self) -> Value:
        lane, offset = divmod(self.position + 1, STEPS)
        traffic = sum(cell * _GAPS ** _digit(lane, each) for each, cell in zip(ROAD, self.cells, strict=True))
        return lane + len(LANES) * (traffic + _GAPS ** len(ROAD) * (offset + STEPS * self.phase))

    @property
    def lane(self) -> Value:
        return (self.position + 1) // STEPS

    @property
    def collides(self) -> Value:
        lane = self.lane
        return sum((lane == each) & (cell == ALONGSIDE) for each, cell in zip(ROAD, self.cells, strict=True))

    @property
    def openings(self) -> list[Value]:
        """For each lane of the road, whether a car may come into view in this step."""
        return [(cell == EMPTY) & (self.phase == STEPS - 1) for cell in self.cells]

    def after(self, target: Value, arrivals: Sequence[Value]) -> "Scene":
        moves, phase = divmod(self.phase + 1, STEPS)
        cells = [choose(new, 0, cell + moves * (cell < EMPTY)) for cell, new in zip(self.cells, arrivals, strict=True)]
        return Scene(self.position + within(STEPS * target - self.position, 1), phase, cells)
