"""The base of a learner that trains SB3's actor-critic policy by a loop of its own."""

from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from rlcli.plugin.learning import Actor, Blueprint, Learner, Setup
from rlcli_plugins.sampled.learner import SampledLearner


class PolicyLearner(Learner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.settings, self.actor = setup.blueprint.settings, self.build_actor(setup.blueprint)
        self.policy: Any = self.actor.policy

    @classmethod
    def build_actor(cls, blueprint: Blueprint) -> Actor:
        return SampledLearner.build_actor(blueprint)

    @classmethod
    def to_sb3(cls, blueprint: Blueprint, env: VecEnv, weights: dict[str, Tensor]) -> BaseAlgorithm:
        return SampledLearner.to_sb3(blueprint, env, weights)
