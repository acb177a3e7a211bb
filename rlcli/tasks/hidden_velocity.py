"""A task that a policy without memory cannot solve."""

from typing import Any

from gymnasium import spaces
from gymnasium.envs.classic_control.cartpole import CartPoleEnv

_POSITION_AND_ANGLE = [0, 2]


class CartPoleNoVelocity(CartPoleEnv):
    """Gymnasium's cart-pole, showing only the cart's position and the pole's angle."""

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(render_mode=render_mode)
        high = self.observation_space.high[_POSITION_AND_ANGLE]  # type: ignore[attr-defined]
        self.observation_space = spaces.Box(-high, high)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = super().reset(seed=seed, options=options)
        return observation[_POSITION_AND_ANGLE], info

    def step(self, action: Any) -> tuple[Any, ...]:
        observation, *outcome = super().step(action)
        return observation[_POSITION_AND_ANGLE], *outcome
