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
        flat, ones = quantiles.flatten(1), torch.ones_like(targets)
        # Differences as a matrix product, which is several times as fast as broadcasting over a short axis.
        errors = torch.stack([torch.ones_like(flat), -flat], 2).bmm(torch.stack([targets, ones], 1))
        slopes, losses = torch.zeros_like(quantiles), torch.zeros_like(quantiles)
        for weights, bounds in ((levels, (0, 1)), (1 - levels, (-1, 0))):
            # Huber's loss is clipped * (error - clipped / 2), and its slope is the clipped error.
            clipped = errors.clamp(*bounds)
            slope, with_targets = clipped.bmm(torch.stack([ones, targets], 2)).unbind(2)
            loss = with_targets - flat * slope - (clipped * clipped).sum(2) / 2
            slopes, losses = slopes + weights * slope.view_as(slopes), losses + weights * loss.view_as(losses)
    return (losses - slopes * (quantiles - quantiles.detach())).mean() / targets.shape[1]
