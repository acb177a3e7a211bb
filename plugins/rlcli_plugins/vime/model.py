"""Pays for what a transition would teach a model of the dynamics."""

from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlcli.plugin.learning import Encoder, Memory, RewardModel, RewardSetup, Transitions, adam
from rlcli_plugins.vime.network import BayesianNetwork

# In medians. One wild transition must not outweigh a whole rollout.
_LARGEST_GAIN = 1000.0
# Transitions from which an update estimates the median gain.
_MEDIAN_OF = 256


class VIMEModel(RewardModel):
    def __init__(self, setup: RewardSetup) -> None:
        super().__init__(setup)
        settings = self.settings
        self.encoder = Encoder(setup.blueprint.observations, setup.blueprint.actions)
        sizes = [self.encoder.state_size + self.encoder.action_size, *settings.net_arch, self.encoder.state_size]
        self.dynamics = BayesianNetwork(sizes, settings.prior_std, settings.likelihood_std, settings.samples)
        self.modules = torch.nn.ModuleList([self.encoder, self.dynamics]).to(setup.engine.device)
        self.optimizer = adam(self.dynamics, settings.learning_rate)
        self.pool, self.medians = Memory(settings.memory), list[float]()
        self.gains, self._step = setup.engine.compile(self._gains), setup.engine.compile(self._take_step)

    def _example(self, observations: Any, actions: Tensor, following: Any, _: Tensor) -> tuple[Tensor, Tensor]:
        inputs = torch.cat([self.encoder.state(observations), self.encoder.action(actions)], 1)
        return inputs, self.encoder.state(following)

    def _gains(self, *inputs: Any) -> Tensor:
        return self.dynamics.gains(*self._example(*inputs), self.settings.step_size)

    def _take_step(self, kl_weight: Tensor, *inputs: Any) -> Tensor:
        self.optimizer.minimize(loss := self.dynamics.loss(*self._example(*inputs), kl_weight))
        return loss.detach()

    def score(self, steps: Transitions) -> np.ndarray:
        if not self.medians:
            return np.zeros(len(steps), np.float32)
        return self.settings.eta * np.minimum(self.gains(*steps.inputs) / (fmean(self.medians) + 1e-30), _LARGEST_GAIN)

    def update(self, recent: Transitions) -> None:
        settings, pool = self.settings, self.pool.add(recent)
        self.encoder.observe(recent)
        kl_weight = float(settings.kl_weight or settings.batch_size / len(pool))
        minibatches = np.random.randint(len(pool), size=(settings.updates, settings.batch_size))
        losses = [self._step(kl_weight, *pool.take(rows).inputs).item() for rows in minibatches]
        median = float(np.median(self.gains(*recent.take(np.random.randint(len(recent), size=_MEDIAN_OF)).inputs)))
        self.medians = [*self.medians, median][-settings.medians :]
        self.figures = {"loss": fmean(losses) / settings.batch_size, "median_gain": median}

    def state(self) -> dict[str, Any]:
        return {
            "weights": self.modules.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "pool": self.pool.state(),
            "medians": self.medians,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.modules.load_state_dict(state["weights"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.pool.restore(state["pool"])
        self.medians = state["medians"]
