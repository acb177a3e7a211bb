"""The large gridworld of Abbeel and Ng (2004), whose reward is constant within each square block of cells."""

from typing import Any

import numpy as np

from rlcli.tasks import canvas
from rlcli.tasks.grid import LONGEST_SIDE, GridTask, whole_number

_PAYING_SHARE, _FEWEST_PAYING = 0.1, 2
_TILE = (232, 232, 226)


def _true_weights(count: int, seed: int) -> np.ndarray:
    """Most are zero, and they sum to 1."""
    generator, weights = np.random.default_rng(seed), np.zeros(count)
    while np.count_nonzero(weights) < _FEWEST_PAYING:
        weights = generator.random(count) * (generator.random(count) < _PAYING_SHARE)
    return weights / weights.sum()


class BlockWorld(GridTask):
    """A step pays the weight of the block in which it starts. A slip is a uniformly random move."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012

    def __init__(
        self, size: int = 128, block: int = 16, weights_seed: int = 0, slip: float = 0.3, render_mode: str | None = None
    ) -> None:
        size = whole_number("size", size, 2, LONGEST_SIDE)
        self.block = block = whole_number("block", block, 1, size // 2)
        if size % block:
            raise ValueError(f"size must be a multiple of block, and {size} is none of {block}.")
        nowhere, across = np.zeros((size, size), bool), size // block
        super().__init__(nowhere, nowhere, ~nowhere, slip, render_mode)
        self.weights = _true_weights(across**2, whole_number("weights_seed", weights_seed, 0, 2**32))
        self._rewards = self.weights.reshape(across, across).repeat(block, 0).repeat(block, 1).ravel()

    def turn_chances(self) -> tuple[float, ...]:
        each = self.slip / 4
        return 1 - 3 * each, each, each, each

    def pay(self, state: Any, next_state: Any) -> Any:
        return self._rewards[state]

    def draw_ground(self, picture: canvas.Canvas) -> None:
        block, middle = self.block, (self.block - 1) / 2
        for index, share in enumerate(self.weights / self.weights.max()):
            row, column = divmod(index, self.shape[1] // block)
            red, green, blue = (round(a + share * (b - a)) for a, b in zip(_TILE, canvas.GOAL, strict=True))
            centre = (column * block + middle, -row * block - middle)
            picture.box(centre, 0.97 * block, 0.97 * block, (red, green, blue))
