"""Wrappers that RL Zoo's settings or the planners rely on, and that Gymnasium lacks."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

Outcome = tuple[Any, Any, bool, bool, dict[str, Any]]


def _vector(space: Any, noun: str) -> Any:
    if not isinstance(space, spaces.Box) or len(space.shape) != 1:
        raise ValueError(f"the {noun} must be a vector, and are {space}.")
    return space


def _count(value: Any, name: str) -> int:
    if type(value) is not int or not 1 <= value <= 1_000_000:
        raise ValueError(f"{name} must be a whole number from 1 to 1,000,000, not {value!r}.")
    return value


class FrameSkip(gym.Wrapper[Any, Any, Any, Any]):
    """Repeats each action, and adds up the rewards."""

    def __init__(self, env: gym.Env[Any, Any], skip: int = 4) -> None:
        super().__init__(env)
        self.skip = _count(skip, "skip")

    def step(self, action: Any) -> Outcome:
        earned, left, over = 0.0, self.skip, False
        while left and not over:
            observation, reward, terminated, truncated, info = self.env.step(action)
            earned, left, over = earned + float(reward), left - 1, terminated or truncated
        return observation, earned, terminated, truncated, info


class FullState(gym.ObservationWrapper[Any, Any, Any]):
    """Shows a MuJoCo task's qpos, qvel and act in the place of its own observation."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self.data: Any = getattr(env.unwrapped, "data", None)
        if not hasattr(self.data, "qpos"):
            raise ValueError("the task has no MuJoCo `data`.")
        self.observation_space = spaces.Box(-np.inf, np.inf, self.observation(None).shape, np.float64)

    def observation(self, observation: Any) -> np.ndarray:
        return np.concatenate([self.data.qpos, self.data.qvel, self.data.act])


class TimeFeature(gym.ObservationWrapper[Any, Any, Any]):
    """Appends the share of the time limit that is left: to the observation, or to a goal task's `observation`."""

    def __init__(self, env: gym.Env[Any, Any], max_steps: int = 1000) -> None:
        """`max_steps` is for a task with no limit."""
        super().__init__(env)
        self.limit, self.elapsed = (env.spec and env.spec.max_episode_steps) or _count(max_steps, "max_steps"), 0
        parts = dict(env.observation_space.spaces) if isinstance(env.observation_space, spaces.Dict) else {}
        self.own = own = _vector(parts.get("observation", env.observation_space), "observations")
        low, high = (np.append(*pair).astype(own.dtype) for pair in ((own.low, 0), (own.high, 1)))
        longer = spaces.Box(low, high, dtype=own.dtype)
        self.observation_space = spaces.Dict(list((parts | {"observation": longer}).items())) if parts else longer

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self.elapsed = 0
        return super().reset(seed=seed, options=options)

    def step(self, action: Any) -> Outcome:
        self.elapsed += 1
        return super().step(action)

    def observation(self, observation: Any) -> Any:
        if isinstance(observation, dict):
            return observation | {"observation": self.observation(observation["observation"])}
        return np.append(observation, 1 - self.elapsed / self.limit).astype(self.own.dtype)


class History(gym.Wrapper[Any, Any, Any, Any]):
    """Shows the latest observations and then the latest actions, oldest first, with zeros before the start."""

    def __init__(self, env: gym.Env[Any, Any], horizon: int = 2) -> None:
        super().__init__(env)
        parts = _vector(env.observation_space, "observations"), _vector(env.action_space, "actions")
        self.rows = [np.zeros((_count(horizon, "horizon"), *part.shape), parts[0].dtype) for part in parts]
        low, high = (
            np.concatenate([np.tile(getattr(part, end), horizon) for part in parts]) for end in ("low", "high")
        )
        self.observation_space = spaces.Box(
            low.astype(parts[0].dtype), high.astype(parts[0].dtype), dtype=parts[0].dtype
        )

    def _with(self, *latest: Any) -> np.ndarray:
        for rows, row in zip(self.rows, latest, strict=True):
            rows[:-1], rows[-1] = rows[1:], row
        return np.concatenate(self.rows, axis=None)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.rows = list(map(np.zeros_like, self.rows))
        return self._with(observation, 0), info

    def step(self, action: Any) -> Outcome:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._with(observation, action), reward, terminated, truncated, info
