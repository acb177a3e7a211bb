"""One simulation as a camera sees it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mujoco
import numpy as np


@dataclass
class Scene:
    simulation: Any
    # One of the model's cameras, or -1 for a view of the whole.
    camera: int
    height: int
    width: int
    renderer: str = "auto"
    maze_side: float | None = None
    # The appearance that varies, by the names of its parameters, and what each does to the drawn model and its data.
    varied: set[str] = field(default_factory=set)
    edits: dict[str, Callable[[Any, Any], None]] = field(default_factory=dict)
    # The geoms whose colour varies.
    painted: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @property
    def aspect(self) -> float:
        return self.width / self.height


def usual_camera(simulation: Any, in_a_maze: bool) -> int:
    chosen = getattr(getattr(simulation, "mujoco_renderer", None), "camera_id", -1)
    if chosen < 0 and not in_a_maze:
        return mujoco.mj_name2id(simulation.model, mujoco.mjtObj.mjOBJ_CAMERA, "track")
    return chosen


def spec_of(simulation: Any) -> mujoco.MjSpec | None:
    """A copy of what the simulation's model was compiled from, if that is known."""
    if isinstance(spec := getattr(simulation, "model_spec", None), mujoco.MjSpec):
        return spec.copy()
    path = getattr(simulation, "fullpath", None)
    return mujoco.MjSpec.from_file(path) if path and Path(path).is_file() else None
