"""SB3's running normalization, set up from a recipe and saved as plain arrays."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from rlcli.environments.formats import PLAIN, ObservationFormat
from rlcli.recipe.environment import Normalize

EPSILON = 1e-8

Statistics = dict[str, np.ndarray]


def normalized_keys(settings: Normalize, observations: ObservationFormat) -> list[str]:
    parts = observations.parts.items()
    return [key for key, part in parts if settings.observations and part.kind == "Box" and not part.is_image]


def normalizing(
    env: VecEnv,
    settings: Normalize,
    observations: ObservationFormat,
    gamma: float,
    kind: type[VecNormalize] = VecNormalize,
) -> VecEnv:
    keys = normalized_keys(settings, observations)
    if not keys and not settings.rewards:
        return env
    return kind(
        env,
        norm_obs=bool(keys),
        norm_reward=settings.rewards,
        clip_obs=settings.clip_observations,
        clip_reward=settings.clip_rewards,
        gamma=gamma,
        epsilon=EPSILON,
        norm_obs_keys=keys if keys and isinstance(env.observation_space, spaces.Dict) else None,
    )


def _accumulators(env: VecEnv) -> dict[str, Any]:
    if not isinstance(env, VecNormalize):
        return {}
    by_key = (env.obs_rms if isinstance(env.obs_rms, dict) else {PLAIN: env.obs_rms}) if env.norm_obs else {}
    return {f"observations.{key}": value for key, value in by_key.items()} | {"returns": env.ret_rms}


def statistics(env: VecEnv) -> Statistics:
    return {
        f"{name}.{moment}": np.array(getattr(running, moment), np.float64)
        for name, running in _accumulators(env).items()
        for moment in ("mean", "var", "count")
    }


def load_statistics(env: VecEnv, saved: Statistics) -> None:
    for name, running in _accumulators(env).items():
        if f"{name}.count" in saved:
            running.mean = saved[f"{name}.mean"].reshape(np.shape(running.mean)).copy()
            running.var = saved[f"{name}.var"].reshape(np.shape(running.var)).copy()
            running.count = float(saved[f"{name}.count"])


def observe(env: VecEnv, observations: dict[str, np.ndarray]) -> None:
    """Adds prepared observations, by part, to the statistics."""
    for key, part in observations.items():
        if running := _accumulators(env).get(f"observations.{key}"):
            running.update(part.astype(np.float64))


def as_policy_input(observations: dict[str, np.ndarray], env: Any, saved: Statistics | None = None) -> Any:
    """Prepared observations, normalized as `env` does now, or as it did when it had the `saved` statistics."""
    inputs = dict(observations)
    for name, running in _accumulators(env).items():
        if (key := name.removeprefix("observations.")) != name:
            mean, var = (saved[f"{name}.mean"], saved[f"{name}.var"]) if saved else (running.mean, running.var)
            scaled = (inputs[key] - mean) / np.sqrt(var + EPSILON)
            inputs[key] = np.minimum(np.maximum(scaled, -env.clip_obs), env.clip_obs).astype(np.float32)
    return env.unwrapped.observation_format.join(inputs)
