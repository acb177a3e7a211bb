"""What the rewards that train a network share."""

from typing import Any

import numpy as np
import torch

from rlcli.demonstrations.fragments import absorbing_steps
from rlcli.demonstrations.transitions import Transitions
from rlcli.engine.optimizer import adam
from rlcli.rewards.model import RewardModel, RewardSetup


class FittedReward(RewardModel):
    """For settings that subclass LearnedReward. `fit` runs `loss` on NumPy arrays, and takes a step of Adam."""

    network: Any

    def __init__(self, setup: RewardSetup) -> None:
        super().__init__(setup)
        self.network = self.build_network(setup.blueprint).to(setup.engine.device)
        self.optimizer = adam(self.network, self.settings.learning_rate)
        self.stay = absorbing_steps(setup.blueprint.gamma)
        self._pay, self._fit = setup.engine.compile(torch.no_grad()(self.pay)), setup.engine.compile(self._step)

    def pay(self, *inputs: Any) -> torch.Tensor:
        """What the learner is paid, from `Transitions.inputs` as tensors. By default, the reward that is saved."""
        return self.network(*inputs)

    def loss(self, *arguments: Any) -> dict[str, torch.Tensor]:
        """Figures for metrics.csv, of which `loss` is minimized."""
        raise NotImplementedError

    def _step(self, *arguments: Any) -> dict[str, torch.Tensor]:
        figures = self.loss(*arguments)
        self.optimizer.minimize(figures["loss"])
        return {name: value.detach() for name, value in figures.items()}

    def fit(self, minibatches: Any) -> None:
        """Each minibatch is the arguments of `loss`."""
        rows = [self._fit(*arguments) for arguments in minibatches]
        self.figures |= {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}

    def score(self, steps: Transitions) -> np.ndarray:
        rewards, weight = self._pay(*steps.inputs), getattr(self.settings, "entropy", 0)
        return rewards - weight * self.setup.policy.log_probs(steps) if weight else rewards

    def state(self) -> dict[str, Any]:
        return {"optimizer": self.optimizer.state_dict()}

    def restore(self, state: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(state["optimizer"])
