"""GAIL and AIRL: a discriminator tells demonstrated steps from the learner's, and its verdict is the reward."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlcli.demonstrations.fragments import Drawn, Fragments
from rlcli.demonstrations.transitions import Transitions
from rlcli.rewards.fitting import FittedReward
from rlcli.rewards.imitation_networks import DiscriminatorNetwork, ShapedNetwork, softplus
from rlcli.rewards.model import Memory, RewardSetup
from rlcli.rewards.networks import RewardBlueprint, RewardNetwork


class GAILModel(FittedReward):
    def __init__(self, setup: RewardSetup) -> None:
        super().__init__(setup)
        assert setup.demonstrations is not None
        self.demonstrated = Fragments(setup.demonstrations, 1, self.stay)
        self.memory = Memory(self.settings.memory)
        self.network.observe(*self.demonstrated.draw(self.settings.batch_size))

    @classmethod
    def build_network(cls, blueprint: RewardBlueprint) -> RewardNetwork:
        return DiscriminatorNetwork(blueprint)

    def update(self, recent: Transitions) -> None:
        self.fit(self._minibatches(Fragments(self.memory.add(recent), 1, self.stay)))

    def _minibatches(self, own: Fragments) -> Iterator[tuple[Any, ...]]:
        for number in range(self.settings.updates):
            drawn = Drawn.join(*(side.draw(self.settings.batch_size) for side in (self.demonstrated, own)))
            if not number:
                self.network.observe(*drawn)
            yield self.log_probs(drawn), *drawn.inputs

    def log_probs(self, drawn: Drawn) -> np.ndarray | None:
        return None

    def loss(self, log_probs: Tensor | None, *inputs: Any) -> dict[str, Tensor]:
        """The first half of the rows is demonstrated."""
        encoded = self.network.encode(*inputs)
        logits = self.network.output(*encoded) - (0 if log_probs is None else log_probs)
        shown, own = logits.chunk(2)
        loss = (softplus(-shown).mean() + softplus(own).mean()) / 2
        if self.settings.gradient_penalty:
            loss = loss + self.settings.gradient_penalty * self._squared_slope(encoded)
        return {"loss": loss, "accuracy": ((shown >= 0).float().mean() + (own < 0).float().mean()) / 2}

    def _squared_slope(self, encoded: tuple[Tensor, ...]) -> Tensor:
        share = torch.rand(len(encoded[0]) // 2, 1, device=encoded[0].device)
        halves = (part.detach().chunk(2) for part in encoded)
        between = [(own + share * (shown - own)).requires_grad_() for shown, own in halves]
        total = self.network.output(*between).sum()
        slopes = torch.autograd.grad(total, between, create_graph=True, materialize_grads=True)
        # The absorbing state is free to differ from the rest. Drawing them together would pay for surviving.
        real = (between[2][:, -1] == 0).float()
        return (torch.cat([slopes[0][:, :-1], slopes[1], slopes[2][:, :-1]], 1).square().sum(1) * real).mean()

    def state(self) -> dict[str, Any]:
        return super().state() | {"memory": self.memory.state()}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.memory.restore(state["memory"])


class AIRLModel(GAILModel):
    @classmethod
    def build_network(cls, blueprint: RewardBlueprint) -> RewardNetwork:
        return ShapedNetwork(blueprint)

    def log_probs(self, drawn: Drawn) -> np.ndarray:
        # In the absorbing state there is only one thing to do.
        return self.setup.policy.log_probs(drawn.steps) * ~drawn.absorbed

    def pay(self, *inputs: Any) -> Tensor:
        return self.network.relative(self.network.output, *inputs)
