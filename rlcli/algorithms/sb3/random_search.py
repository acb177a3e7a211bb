"""The learner for augmented random search."""

from typing import Any

import sb3_contrib
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from rlcli.algorithms.fast.random_search import FastSearch
from rlcli.algorithms.learner import Blueprint, Tensors
from rlcli.algorithms.sb3.base import Pausing, SB3Learner


class _PausingSearch(Pausing):
    def _do_one_update(self: Any, *arguments: Any) -> None:
        self.pause()
        # The search keeps its own copy of the weights, which a checkpoint or an earlier stage may have replaced.
        _take_weights_from_policy(self)
        super()._do_one_update(*arguments)  # type: ignore[misc]


def _take_weights_from_policy(model: Any) -> None:
    model.weights = torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


class ARSLearner(SB3Learner):
    algorithm = sb3_contrib.ARS
    overrides = _PausingSearch
    fast_overrides = FastSearch

    def state(self) -> dict[str, Any]:
        return {"updates": self.model._n_updates, "metrics": self.metrics()}

    def restore(self, state: dict[str, Any]) -> None:
        self.model._n_updates = state["updates"]
        self.model.logger.name_to_value.update(state["metrics"])
        # Each candidate resets the environments itself; one more reset here would shift their seeds.
        self.model._last_obs = ()

    @classmethod
    def to_sb3(cls, blueprint: Blueprint, env: VecEnv, weights: Tensors) -> BaseAlgorithm:
        model = super().to_sb3(blueprint, env, weights)
        _take_weights_from_policy(model)
        return model
