"""How likely an action is, as the environment receives it."""

from math import log, pi

import torch
from torch import Tensor

# tanh never reaches a bound, and a teacher's actions do. Past this, a squashed action counts as at the bound.
_SQUASHED_EDGE = 0.995
# A float32 action may miss its bound by rounding.
_CLIPPED_EDGE = 1 - 1e-6


def bounded_normal(action: Tensor, mean: Tensor, std: Tensor, low: Tensor, high: Tensor, squashed: bool) -> Tensor:
    """The log-probability of a Gaussian draw that was clipped to the bounds, or squashed into them by tanh.

    Inside, it is a density over actions scaled to [-1, 1]. At a bound, it is the chance of landing there: the
    density would fall as the mean moves outwards, and a policy that is paid for entropy would follow it.
    """
    half = (high - low) / 2
    scaled, edge = (action - low) / half - 1, _SQUASHED_EDGE if squashed else _CLIPPED_EDGE
    if squashed:
        inner = scaled.clamp(-edge, edge)
        draw, log_slope = ((1 + inner) / (1 - inner)).log() / 2, (1 - inner * inner).log()
    else:
        draw, log_slope = action, -half.log()
    distance = (draw - mean) / std
    inside = -distance * distance / 2 - std.log() - log(2 * pi) / 2 - log_slope
    return torch.where(scaled.abs() < edge, inside, torch.special.log_ndtr(-scaled.sign() * distance)).sum(1)
