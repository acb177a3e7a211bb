"""Gathers the labels, from the recipe or from the task's teacher."""

from itertools import pairwise
from typing import Any

import numpy as np

from rlcli.plugin import InputError, walking
from rlcli_plugins.hierarchical.settings import Foothold, Hierarchical

_LOOKS_PER_LABEL = 100


def foothold_labels(settings: Hierarchical, grid: walking.BodyGrid, env: Any, seed: int) -> list[Foothold]:
    """A teacher looks at random places, and labels those where it would not step at the aim."""
    if isinstance(settings.footholds, list) or not settings.footholds:
        return settings.footholds or []
    scene, teacher, random, labels = grid.scene, env.teacher(), np.random.default_rng(seed), []
    for _ in range(_LOOKS_PER_LABEL * settings.footholds):
        foot = int(random.integers(4))
        aim = scene.cells(random.uniform(grid.low, grid.high) + scene.stance[foot]) * scene.cell_size
        best = np.asarray(teacher.foothold(scene.standing_at(aim, foot), aim), float)
        if best.shape != (2,) or not np.hypot(*best - aim) <= scene.leeway + scene.cell_size:
            raise InputError(f"The teacher's foothold, {best}, is not within {scene.leeway:.3g} m of its aim, {aim}.")
        if (scene.cells(best) != scene.cells(aim)).any():
            labels.append(Foothold(foot=foot, aim=tuple(aim), best=tuple(best)))
        if len(labels) == settings.footholds:
            return labels
    raise InputError(f"The teacher found only {len(labels)} footholds to correct. Label a rougher terrain.")


def path_label(settings: Hierarchical, grid: walking.BodyGrid, env: Any) -> np.ndarray | None:
    """As places on the grid, each next to the last."""
    if not settings.body_path:
        return None
    points = np.array(env.teacher().body_path(grid.scene) if settings.body_path == "teacher" else settings.body_path)
    if points.ndim != 2 or points.shape[1] != 2 or len({*grid.nearest(points)}) < 2:
        raise InputError("The teacher's body path must be rows of [x, y] that lead from one place to another.")
    corners = grid.points[grid.nearest(points)]
    path = [corners[:1]]
    for start, end in pairwise(corners):
        path.append(np.linspace(start, end, round(abs(end - start).max() / grid.spacing) + 1)[1:])
    return grid.nearest(np.vstack(path))
