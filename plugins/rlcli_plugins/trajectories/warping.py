"""Aligns a demonstration with a hidden trajectory, by dynamic time warping."""

import numpy as np
from scipy.spatial.distance import cdist

# The hidden steps by which one step of a demonstration may advance.
STRIDES = np.array([1, 2, 3])


def aligned(seen: np.ndarray, hidden: np.ndarray, variances: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The likeliest hidden step for each row. The two begin together, and end together."""
    costs, lead = cdist(seen / np.sqrt(variances), hidden / np.sqrt(variances), "sqeuclidean") / 2, STRIDES[-1]
    totals, taken = np.full(lead + len(hidden), np.inf), np.zeros(costs.shape, np.int8)
    totals[lead], earlier, prices = 0, lead + np.arange(len(hidden)) - STRIDES[:, None], -np.log(chances)[:, None]
    for row in range(1, len(seen)):
        options = totals[earlier] + prices
        taken[row], totals[lead:] = STRIDES[options.argmin(0)], options.min(0) + costs[row]
    times = np.full(len(seen), len(hidden) - 1)
    for row in reversed(range(1, len(seen))):
        times[row - 1] = times[row] - taken[row, times[row]]
    return times
