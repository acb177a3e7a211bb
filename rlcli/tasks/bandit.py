"""A bandit whose arms each pay 1 or nothing. An episode is one pull."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from rlcli.tasks import canvas
from rlcli.tasks.grid import number

_MOST_ARMS = 10_000


class Bandit(gym.Env[Any, Any]):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 2}  # noqa: RUF012

    def __init__(self, chances: Sequence[float] = (0.2, 0.5, 0.8, 0.6, 0.35), render_mode: str | None = None) -> None:
        if not isinstance(chances, list | tuple) or not 2 <= len(chances) <= _MOST_ARMS:
            raise ValueError(f"chances must list the chance that each arm pays, for 2 to {_MOST_ARMS:,} arms.")
        self.chances = [number(f"chances[{arm}]", chance, 0, 1) for arm, chance in enumerate(chances)]
        self.observation_space, self.action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(len(chances))
        self.initial_state_distrib, self.render_mode = np.ones(1), render_mode
        self._pull: tuple[int, bool] | None = None

    @property
    def P(self) -> dict[int, dict[int, list[tuple[float, int, float, bool]]]]:
        return {0: {arm: [(pays, 0, 1.0, True), (1 - pays, 0, 0.0, True)] for arm, pays in enumerate(self.chances)}}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._pull = None
        return 0, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        chance = self.chances[action]
        self._pull = int(action), self.np_random.random() < chance
        return 0, float(self._pull[1]), True, False, {"is_success": bool(chance == max(self.chances))}

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        picture, width = canvas.Canvas((1, 0.55), 2.2), 2 / len(self.chances)
        for arm, chance in enumerate(self.chances):
            pulled, middle = self._pull and self._pull[0] == arm, (arm + 0.5) * width
            picture.box((middle, chance / 2), 0.8 * width, chance, canvas.BODY if pulled else canvas.GROUND)
        if self._pull:
            picture.disc(((self._pull[0] + 0.5) * width, 1.12), 0.07, canvas.GOAL if self._pull[1] else canvas.DANGER)
        return picture.pixels()
