"""A Kalman smoother, which also gives what EM needs to estimate the noise."""

from typing import NamedTuple

import numpy as np

from rlcli_plugins.control.riccati import Linear


class Smoothed(NamedTuple):
    means: np.ndarray
    variances: np.ndarray
    # The expected square of each entry's process noise, over the steps.
    noise: np.ndarray


def smoothed(
    dynamics: Linear, noise: np.ndarray, seen: np.ndarray, weights: np.ndarray, spread: np.ndarray
) -> Smoothed:
    """`seen` measures each step's leading entries, with the precisions `weights`, which may be 0.

    `noise` and `spread` are variances: of each step's process noise, and of the first state around the first row.
    """
    (count, measured), size = seen.shape, len(noise)
    means, covariances = np.zeros((2, count, size)), np.zeros((2, count, size, size))
    (expected, known), (vague, sharp) = means, covariances
    expected[0, :measured], vague[0] = seen[0], np.diag(spread)
    for step in range(count):
        known[step], sharp[step] = expected[step], vague[step]
        if weights[step].all():
            across = vague[step, :measured]
            gain = np.linalg.solve(across[:, :measured] + np.diag(1 / weights[step]), across).T
            known[step] += gain @ (seen[step] - expected[step, :measured])
            sharp[step] -= gain @ across
        if step + 1 < count:
            matrix = dynamics.matrices[step]
            expected[step + 1] = matrix @ known[step] + dynamics.offsets[step]
            moved = matrix @ sharp[step] @ matrix.T
            vague[step + 1] = (moved + moved.T) / 2 + np.diag(noise)
    back = np.linalg.solve(vague[1:], dynamics.matrices @ sharp[:-1]).swapaxes(1, 2)
    for step in reversed(range(count - 1)):
        known[step] += back[step] @ (known[step + 1] - expected[step + 1])
        sharp[step] += back[step] @ (sharp[step + 1] - vague[step + 1]) @ back[step].T
    missed = known[1:] - np.einsum("tij,tj->ti", dynamics.matrices, known[:-1]) - dynamics.offsets
    shared = dynamics.matrices @ sharp[:-1] - 2 * sharp[1:] @ back.swapaxes(1, 2)
    variances = sharp.diagonal(0, 1, 2)
    return Smoothed(known, variances, (missed**2 + variances[1:] + (shared * dynamics.matrices).sum(2)).mean(0))
