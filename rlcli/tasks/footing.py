"""The footstep task's hidden cost, and the scripted teacher that knows it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from rlcli.tasks.offers import Script
from rlcli.tasks.terrain import SHAPE
from rlcli.tasks.walking import Plan, Scene, at

TERMS = ("step", "slip", "edge", "snag", "tilt")
# All else being equal, the teacher keeps its stride.
_STRAYING_COST = 0.3


def _disc(radius: int) -> np.ndarray:
    return np.hypot(*np.indices((2 * radius + 1,) * 2) - radius) <= radius


def _hazard(size: np.ndarray, serious: float) -> np.ndarray:
    """Next to nothing while it is small, and 1 when it is well past serious."""
    return np.tanh(size / serious) ** 2


class TrueCost:
    def __init__(self, heights: np.ndarray, cell_size: float) -> None:
        self.heights = heights = heights.astype(float)
        slope = np.hypot(*np.gradient(heights, cell_size))
        drop = heights - ndimage.minimum_filter(heights, footprint=_disc(2))
        rise = ndimage.maximum_filter(heights, footprint=_disc(3)) - heights
        hazards = 6 * _hazard(slope, 0.7), 5 * _hazard(drop, 0.04), 3 * _hazard(rise, 0.06)
        self._ground = np.stack([np.ones_like(heights), *hazards], -1)

    def terms(self, cells: np.ndarray, others: np.ndarray) -> np.ndarray:
        own = at(self.heights, cells)
        spread = np.maximum(own, others.max(-1)) - np.minimum(own, others.min(-1))
        return np.concatenate([at(self._ground, cells), 6 * _hazard(spread, 0.12)[..., None]], -1)

    def __call__(self, cells: np.ndarray, others: np.ndarray, strayed: np.ndarray) -> np.ndarray:
        return self.terms(cells, others).sum(-1) + _STRAYING_COST * strayed**2


@dataclass
class FootstepTeacher(Script):
    """Plans on the true cost. It judges a place for the body by the best footholds there."""

    def __post_init__(self) -> None:
        self._latest: Plan | None = None

    def _plan(self, scene: Scene) -> Plan:
        if not (self._latest and self._latest.suits(scene)):
            self._latest = Plan(scene, TrueCost(scene.heights, scene.cell_size), choosy=True)
        return self._latest

    def body_path(self, scene: Scene) -> np.ndarray:
        return self._plan(scene).body_path(scene)

    def foothold(self, scene: Scene, aim: np.ndarray) -> np.ndarray:
        return scene.best_foothold(aim, self._plan(scene).cost)

    def act(self, observation: Any, memory: np.ndarray) -> np.ndarray:
        scene = Scene.of(observation, SHAPE)
        return self._plan(scene).next_foothold(scene)
