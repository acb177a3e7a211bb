"""Hands a learner's critic the values that were drawn, as one more part of the observation."""

from typing import Any

import gymnasium as gym
import numpy as np

from rlcli.environments.formats import ObservationFormat
from rlcli.environments.randomization.wrapper import Randomized

DRAWS = "rlcli_draws"


class Privileged(gym.ObservationWrapper[Any, Any, Any]):
    """For training only, outside all other wrappers."""

    def __init__(self, env: gym.Env[Any, Any], randomized: Randomized) -> None:
        super().__init__(env)
        self._own, self._randomized = ObservationFormat(env.observation_space, 1), randomized
        members = [(key, part.raw) for key, part in self._own.parts.items()]
        self.observation_space = gym.spaces.Dict(
            [*members, (DRAWS, gym.spaces.Box(-np.inf, np.inf, randomized.told.shape))]
        )

    def observation(self, observation: Any) -> Any:
        return self._own.split(observation) | {DRAWS: self._randomized.told}
