"""The cost, and the loss by which it is learned."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlcli.plugin.learning import RewardBlueprint, RewardNetwork, Standardizer
from rlcli_plugins.vision.points import PointEncoder


class _Scaler(Standardizer):
    """Leaves zero where it is, so that no effort is the cheapest action, and not the usual one."""

    def forward(self, rows: Tensor) -> Tensor:
        return rows / (self.variance + self.mean.square() + 1e-8).sqrt()


class CostNetwork(RewardNetwork):
    """c(x, u) = |A f(x) + b|^2 + |w u|^2, with one learned w for each entry of the action."""

    demonstrated_cost: Tensor

    def __init__(self, blueprint: RewardBlueprint) -> None:
        super().__init__(blueprint)
        settings = blueprint.settings
        if settings.takes_points:
            self.encoder = PointEncoder(blueprint.observations, blueprint.actions, settings.points)
            self.state_size = self.encoder.state_size + 1
        if isinstance(self.encoder.action, Standardizer):
            self.encoder.action = _Scaler(self.action_size)
        sizes = [self.state_size, *settings.net_arch]
        hidden = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())]
        self.residuals = nn.Sequential(*hidden, nn.Linear(sizes[-1], settings.features))
        self.effort = nn.Parameter(torch.full((self.action_size,), 0.1 * settings.use_action), settings.use_action)
        self.register_buffer("demonstrated_cost", torch.zeros(()))

    def forward(self, *inputs: Any) -> Tensor:
        # The loss leaves a constant free, and a large one drowns the rest once rewards are normalized.
        return super().forward(*inputs) + (1 - self.absorbs) * self.demonstrated_cost

    def state_cost(self, state: Tensor) -> Tensor:
        return self.residuals(state).square().sum(1)

    def action_cost(self, action: Tensor) -> Tensor:
        return (self.effort * action).square().sum(1)

    def value(self, state: Tensor, action: Tensor, next_state: Tensor) -> Tensor:
        return -self.state_cost(state) - self.action_cost(action)


def mixture_log_density(demonstrator: np.ndarray, policies: np.ndarray) -> np.ndarray:
    """Of each trajectory, under a batch that is half demonstrations, and half drawn evenly from the policies.

    The arguments are log-densities: a row for the demonstrator, and one for each policy.
    """
    sampled = np.logaddexp.reduce(policies, axis=0) - np.log(len(policies))
    return np.logaddexp(demonstrator, sampled) - np.log(2)


def likelihood_loss(costs: Tensor, log_densities: Tensor, paired: bool = False) -> tuple[Tensor, Tensor]:
    """The demonstrations' negative log-likelihood, and the effective sample size of its partition function.

    There is one cost for each trajectory, and the first half are demonstrations. They are part of the partition
    function too: without them, lowering their cost would lower the loss without bound. If they are `paired` with the
    second half, each pair has a partition function of its own.
    """
    log_weights = (-costs - log_densities).view(2 if paired else len(costs), -1)
    largest = log_weights.detach().amax(0)
    weights = (log_weights - largest).exp()
    log_partitions = weights.mean(0).log() + largest
    return costs.chunk(2)[0].mean() + log_partitions.mean(), (weights.sum(0).square() / weights.square().sum(0)).sum()


def regularizers(costs: Tensor, real: Tensor, margin: float) -> tuple[Tensor, Tensor]:
    """The constant-rate and monotonic terms, for each trajectory, of costs that are (trajectories, steps).

    `real` is 0 in the absorbing state, where the cost must be free to jump.
    """
    rises = costs[:, 1:] - costs[:, :-1]
    bends = (rises[:, 1:] - rises[:, :-1]) * real[:, 2:]
    climbs = ((rises + margin).relu() * real[:, 1:]).chunk(2)[0]
    return bends.square().sum() / len(bends), climbs.square().sum() / len(climbs)
