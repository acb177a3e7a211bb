"""The five ways to drive: what each is paid, and the rules of its scripted teacher."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rlcli.tasks.highway_traffic import (
    ALONGSIDE,
    EMPTY,
    LEFT,
    LEFT_SHOULDER,
    MIDDLE,
    RIGHT,
    RIGHT_SHOULDER,
    ROAD,
    STEPS,
    Scene,
)
from rlcli.tasks.offers import Script


class Pay(NamedTuple):
    """For a step that ends in each lane, and in a collision."""

    lanes: tuple[float, ...]
    collision: float


STYLES = {
    "nice": Pay((0, 0.5, 0.75, 1, 0), -10),
    "nasty": Pay((0, 0, 0, 0, 0), 1),
    "right_lane_nice": Pay((0, 0, 0, 1, 0.5), -10),
    "right_lane_nasty": Pay((-2, -2, -2, 0, 0.5), 2),
    "middle_lane": Pay((0, 0, 1, 0, 0), 0),
}


def check_style(style: Any) -> None:
    if not isinstance(style, str) or style not in STYLES:
        raise ValueError(f"style must be one of {', '.join(STYLES)}, not {style!r}.")


def _is_near(scene: Scene, lane: int, cells: int) -> bool:
    """Whether a car is alongside there, or up to that many cells ahead."""
    return ALONGSIDE - cells <= (scene.cells[lane - LEFT] if lane in ROAD else EMPTY) <= ALONGSIDE


def _first_clear(scene: Scene, liked: tuple[int, ...]) -> int:
    for lane in liked:
        crossed = range(min(lane, scene.lane) + 1, max(lane, scene.lane))
        if not any(_is_near(scene, each, 2) for each in (lane, *crossed)):
            return lane
    return scene.lane


def _next_victim(scene: Scene) -> int:
    def is_in_reach(lane: int) -> bool:
        steps_left = STEPS * (ALONGSIDE + 1 - scene.cells[lane - LEFT]) - scene.phase - 1
        return steps_left >= max(abs(STEPS * lane - scene.position) - 1, 1)

    return max(filter(is_in_reach, ROAD), key=lambda lane: scene.cells[lane - LEFT], default=MIDDLE)


@dataclass(frozen=True)
class Driver(Script):
    style: str = "nice"

    def __post_init__(self) -> None:
        check_style(self.style)

    def act(self, observation: Any, memory: np.ndarray) -> int:
        scene = Scene.of(int(np.asarray(observation).item()))
        match self.style:
            case "nice":
                return _first_clear(scene, (RIGHT, MIDDLE, LEFT, RIGHT_SHOULDER, LEFT_SHOULDER))
            case "nasty":
                return _next_victim(scene)
            case "right_lane_nice":
                return RIGHT_SHOULDER if _is_near(scene, RIGHT, 2) else RIGHT
            case "right_lane_nasty":
                return RIGHT if _is_near(scene, RIGHT, 1) else RIGHT_SHOULDER
        return MIDDLE
