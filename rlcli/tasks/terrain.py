"""Height maps of a board, in metres: drawn from a seed, or the user's own."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import ndimage

SHAPE, CELL_SIZE = (80, 128), 0.02
START, GOAL = (0.2, 0.79), (2.34, 0.79)
HELD_OUT = tuple(range(1000, 1020))
_HILLS, _RUBBLE_FIELDS, _BLOCKS, _TRENCHES = 5, 5, 30, 3
_HIGHEST = 10


@lru_cache(64)
def rough_terrain(seed: int) -> np.ndarray:
    """Smooth hills, fields of rubble, flat blocks and trenches, with level ground at both ends."""
    random, heights = np.random.default_rng(seed), np.zeros(SHAPE)
    y, x = CELL_SIZE * np.indices(SHAPE)

    def somewhere() -> tuple[np.ndarray, np.ndarray]:
        """Coordinates from a random point, along random axes."""
        centre_x, centre_y, angle = random.uniform((0.5, 0, 0), (x.max() - 0.5, y.max(), np.pi))
        turned = (x - centre_x + 1j * (y - centre_y)) * np.exp(1j * angle)
        return turned.real, turned.imag

    for _ in range(_HILLS):
        heights += random.uniform(0.05, 0.2) * np.exp(-((np.hypot(*somewhere()) / random.uniform(0.15, 0.3)) ** 2))
    for _ in range(_RUBBLE_FIELDS):
        stones = ndimage.gaussian_filter(random.standard_normal(SHAPE), 0.8)
        inside = np.hypot(*somewhere()) < random.uniform(0.15, 0.3)
        heights += random.uniform(0.005, 0.02) * inside * stones / stones.std()
    # The least and the most of a box's half length, half width and height.
    for count, least, most in (
        (_BLOCKS, (0.03, 0.03, 0.02), (0.1, 0.1, 0.08)),
        (_TRENCHES, (0.2, 0.02, -0.1), (0.5, 0.04, -0.04)),
    ):
        for _ in range(count):
            (along, across), (length, width, height) = somewhere(), random.uniform(least, most)
            heights += height * ((abs(along) < length) & (abs(across) < width))
    return (heights * ((np.minimum(x, x.max() - x) - 0.34) / 0.1).clip(0, 1)).astype(np.float32)


def own_terrain(written: Any) -> np.ndarray:
    """Rows of heights, stretched over the board."""
    try:
        heights = np.array(written, float)
    except (OSError, EOFError, TypeError, ValueError) as error:
        raise ValueError(f"heights must be rows of numbers, all of one length: {error}") from None
    if heights.ndim != 2 or min(heights.shape) < 2:
        raise ValueError(f"heights must have at least 2 rows and 2 columns, not the shape {heights.shape}.")
    if not (abs(heights) <= _HIGHEST).all():
        raise ValueError(f"heights must be in metres, from -{_HIGHEST} to {_HIGHEST}, with none missing.")
    return ndimage.zoom(heights, np.divide(SHAPE, heights.shape), order=1, mode="nearest").astype(np.float32)


def terrain_seeds(written: Any) -> tuple[int, ...]:
    seeds = HELD_OUT if written == "held_out" else tuple(written) if isinstance(written, list | tuple) else (written,)
    if not seeds or any(type(seed) is not int or seed < 0 for seed in seeds):
        raise ValueError(f"terrain must be a seed from 0, a list of them, or 'held_out', not {written!r}.")
    return seeds
