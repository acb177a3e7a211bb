"""What the learner knows of a foothold. No feature is negative, and the first is constant."""

import numpy as np
from scipy import ndimage

from rlcli.plugin import walking

# Half the width of each square around a foothold, as a share of how far a foot may stray.
_WINDOWS = (0.4, 0.8, 1.2, 2.0)
_GROUND = ("roughness", "slope_x", "slope_y", "rise", "drop")
_POSE = ("height_gap", "height_spread", "straying")
NAMES = ("step", *(f"{name}_{size}" for size in range(1, len(_WINDOWS) + 1) for name in _GROUND), *_POSE)


def ground_features(scene: walking.Scene) -> np.ndarray:
    # Variances lose their precision far from zero.
    heights = (scene.heights - scene.heights.mean()) / scene.reach
    slope_y, slope_x = np.gradient(scene.heights, scene.cell_size)
    maps = [np.ones_like(heights)]
    for window in _WINDOWS:
        size = 2 * max(round(window * scene.leeway / scene.cell_size), 1) + 1
        mean, square, along, across = (ndimage.uniform_filter(x, size) for x in (heights, heights**2, slope_x, slope_y))
        highest, lowest = ndimage.maximum_filter(heights, size), ndimage.minimum_filter(heights, size)
        maps += [np.sqrt((square - mean**2).clip(0)), abs(along), abs(across), highest - heights, heights - lowest]
    # Running sums leave crumbs on level ground, which would break its ties.
    return np.stack(maps, -1).round(6)


class LinearCost:
    """With a matrix of weights it gives a cost for each column, and so with the identity the features themselves."""

    def __init__(self, scene: walking.Scene, weights: np.ndarray, known: np.ndarray | None = None) -> None:
        self._heights, self._reach = scene.heights, scene.reach
        ground, self._pose_weights = np.split(weights, [-len(_POSE)])
        self._ground = (ground_features(scene) if known is None else known) @ ground

    def __call__(self, cells: np.ndarray, others: np.ndarray, strayed: np.ndarray) -> np.ndarray:
        own = walking.at(self._heights, cells)
        gap, spread = abs(own - others.mean(-1)), np.maximum(own, others.max(-1)) - np.minimum(own, others.min(-1))
        pose = np.stack([gap / self._reach, spread / self._reach, strayed], -1)
        return walking.at(self._ground, cells) + pose @ self._pose_weights
