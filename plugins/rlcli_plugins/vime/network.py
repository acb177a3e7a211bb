"""A Bayesian network whose weights are independent Gaussians, and what one more example would teach it."""

from collections.abc import Sequence
from itertools import pairwise
from math import expm1, log

import torch
from torch import Tensor, nn

_FIRST_STD = 0.1


def deviation(rho: Tensor) -> Tensor:
    return (1 + rho.exp()).log()


class BayesianNetwork(nn.Module):
    """Each layer is one matrix, whose last row is the bias."""

    def __init__(self, sizes: Sequence[int], prior_std: float, likelihood_std: float, samples: int) -> None:
        super().__init__()
        self.prior_std, self.likelihood_std, self.samples = prior_std, likelihood_std, samples
        shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(sizes)]
        self.means = nn.ParameterList(torch.randn(shape) / shape[0] ** 0.5 for shape in shapes)
        self.rhos = nn.ParameterList(torch.full(shape, log(expm1(min(_FIRST_STD, prior_std)))) for shape in shapes)

    def surprise(self, inputs: Tensor, targets: Tensor, means: Sequence[Tensor], variances: Sequence[Tensor]) -> Tensor:
        """The negative expected log-likelihood of all the rows, less a constant.

        A layer's moments are one matrix, or one for each row. Its outputs are drawn, not its weights, which is the
        local reparameterization.
        """
        hidden = inputs[:, None]
        for layer, (mean, variance) in enumerate(zip(means, variances, strict=True)):
            hidden = torch.cat([hidden.relu() if layer else hidden, torch.ones_like(hidden[..., :1])], 2)
            noise = inputs.new_empty(len(inputs), self.samples, mean.shape[-1]).normal_()
            hidden = hidden @ mean + (hidden.square() @ variance).sqrt() * noise
        return (hidden - targets[:, None]).square().sum() / (2 * self.likelihood_std**2 * self.samples)

    def loss(self, inputs: Tensor, targets: Tensor, kl_weight: Tensor) -> Tensor:
        """The negative evidence lower bound of a minibatch."""
        variances = [deviation(rho).square() for rho in self.rhos]
        ratios = [variance / self.prior_std**2 for variance in variances]
        from_prior = sum(
            (ratio - ratio.log() - 1 + (mean / self.prior_std).square()).sum() / 2
            for mean, ratio in zip(self.means, ratios, strict=True)
        )
        return self.surprise(inputs, targets, list(self.means), variances) + kl_weight * from_prior

    @torch.enable_grad()
    def gains(self, inputs: Tensor, targets: Tensor, step_size: float) -> Tensor:
        """For each row, the KL divergence that one second-order step on that row alone would move the posterior by.

        It is step_size^2 / 2 times g^2 / H, summed over the weights. H is 1 / variance for a mean. For rho it is
        2 sigmoid(rho)^2 / variance, which in terms of the variance's own gradient leaves 2 (variance * g)^2.
        """
        variances = [deviation(rho.detach()).square() for rho in self.rhos]
        # A copy for each row gives each its own gradient.
        own = [x.detach().expand(len(inputs), -1, -1).requires_grad_() for x in (*self.means, *variances)]
        count = len(variances)
        slopes = torch.autograd.grad(self.surprise(inputs, targets, own[:count], own[count:]), own)
        total = sum(
            (variance * (of_mean.square() + 2 * variance * of_variance.square())).flatten(1).sum(1)
            for variance, of_mean, of_variance in zip(variances, slopes, slopes[count:], strict=False)
        )
        return step_size**2 / 2 * total  # type: ignore[return-value]
