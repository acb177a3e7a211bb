"""What an environment must observe and offer, for its footsteps to be planned."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np

from rlcli.plugin import TaskFacts, walking

CONVENTION = "See docs/footsteps.md for what a task must offer."
_SHAPES = {"cell_size": (1,), "stance": (4, 2), "reach": (1,), "goal": (2,), "feet": (4, 2)}
_MOST_CELLS, _MOST_CELLS_IN_REACH = 1_000_000, 50


def space_faults(task: TaskFacts) -> Iterator[str]:
    parts = task.observations.parts
    if missing := [key for key in ("heights", *_SHAPES, "foot") if key not in parts]:
        yield f"its observation is not a Dict with {', '.join(missing)}"
        return
    for key, shape in _SHAPES.items():
        if parts[key].kind != "Box" or parts[key].raw.shape != shape:
            yield f"`{key}` is not a Box of shape {shape}"
    heights, foot = parts["heights"], parts["foot"]
    if heights.kind != "Box" or heights.is_image or len(heights.raw.shape) != 2 or prod(heights.shape) > _MOST_CELLS:
        yield f"`heights` is not a Box of rows and columns, in metres, with up to {_MOST_CELLS:,} cells"
    if foot.kind != "Discrete" or foot.raw.n != 4 or foot.offset:
        yield "`foot` is not Discrete(4)"
    if task.actions.raw.shape != (2,):
        yield "its action is not a point, of shape (2,)"


def checked(scene: walking.Scene) -> walking.Scene:
    """Raises ValueError with a message for the user."""
    if not all(np.isfinite(part).all() for part in vars(scene).values()):
        raise ValueError("its observation holds NaN or infinity.")
    fewest = 1 / (1 - walking.LEAD)
    if scene.cell_size <= 0 or not fewest - 1e-6 <= scene.reach / scene.cell_size <= _MOST_CELLS_IN_REACH:
        raise ValueError(f"its `reach` must be from {fewest:g} to {_MOST_CELLS_IN_REACH} times a positive `cell_size`.")
    if (scene.corner < np.ptp(scene.stance, axis=0) + 2 * scene.reach).any():
        raise ValueError("its `heights` cover too little ground for the `stance`, and the `reach` on either side.")
    if not all(((point >= 0) & (point <= scene.corner)).all() for point in (scene.body, scene.goal)):
        raise ValueError("its body or its `goal` is off the map, whose first cell is at [0, 0].")
    return scene


def surveyed(env: Any) -> walking.Scene:
    """The terrain to which the labels refer. Raises ValueError with a message for the user."""
    if not hasattr(env, "survey"):
        raise ValueError("it has no `survey()`, which gives an observation of the terrain that is labelled.")
    try:
        scene = walking.Scene.of(env.survey(), env.observation_space["heights"].shape)
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"its `survey()` does not give one of its observations ({error!r}).") from None
    return checked(scene)
