"""The loss of the algorithms that learn quantiles of the return."""

import torch
from torch import Tensor


def quantile_huber_loss(quantiles: Tensor, targets: Tensor) -> Tensor:
    """The mean over all pairs of a quantile (batch, networks, n) and a target (batch, m).

    The pairs are the bulk of an update, so they are summed without autograd, and the gradient is given directly.
    """
    count = quantiles.shape[-1]
    levels = (torch.arange(count, device=quantiles.device) + 0.5) / count
    with torch.no_grad():
        flat, terms = quantiles.flatten(1), torch.stack([torch.ones_like(targets), targets], 1)
        # Differences as a matrix product, which is several times as fast as broadcasting over a short axis.
        errors = terms.mT.bmm(torch.stack([-flat, torch.ones_like(flat)], 1))
        slopes, losses = torch.zeros_like(quantiles), torch.zeros_like(quantiles)
        for weights, bounds in ((levels, (0, 1)), (1 - levels, (-1, 0))):
            # Huber's loss is clipped * (error - clipped / 2), and its slope is the clipped error.
            clipped = errors.clamp(*bounds)
            slope, with_targets = terms.bmm(clipped).unbind(1)
            loss = with_targets - flat * slope - terms[:, :1].bmm(clipped * clipped)[:, 0] / 2
            slopes, losses = slopes + weights * slope.reshape_as(slopes), losses + weights * loss.reshape_as(losses)
    return (losses - slopes * (quantiles - quantiles.detach())).mean() / targets.shape[1]
