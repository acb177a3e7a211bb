"""A linear-Gaussian fit for each step, from a few samples and a mixture prior (Levine and Abbeel, 2014)."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

_POINTS_A_COMPONENT, _MOST_POINTS = 40, 5000
# In units of each entry's variance.
_RIDGE = 1e-4


class Conditional(NamedTuple):
    """At each step, the output is Gaussian around `matrices` times the input, plus `offsets`."""

    matrices: np.ndarray
    offsets: np.ndarray
    covariances: np.ndarray

    def mean(self, inputs: np.ndarray) -> np.ndarray:
        """For rollouts, indexed by rollout and step."""
        return np.einsum("tij,...tj->...ti", self.matrices, inputs) + self.offsets


class Prior:
    """Inputs and outputs are indexed by rollout, step and entry."""

    def __init__(self, inputs: np.ndarray, outputs: np.ndarray, most_components: int) -> None:
        points = np.concatenate([inputs, outputs], -1).reshape(-1, inputs.shape[-1] + outputs.shape[-1])
        points = points[np.random.permutation(len(points))[:_MOST_POINTS]]
        self.middle, self.scale = points.mean(0), np.where(points.std(0) > 1e-9, points.std(0), 1)
        count, seed = max(min(most_components, len(points) // _POINTS_A_COMPONENT), 1), np.random.randint(2**31)
        self.mixture = GaussianMixture(count, reg_covar=_RIDGE, max_iter=20, init_params="k-means++", random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.mixture.fit((points - self.middle) / self.scale)

    def fitted(self, inputs: np.ndarray, outputs: np.ndarray, strength: float) -> Conditional:
        """The prior's covariance counts as that many samples, and its mean as one."""
        points, size, mixture = (
            (np.concatenate([inputs, outputs], -1) - self.middle) / self.scale,
            inputs.shape[-1],
            self.mixture,
        )
        count, shares = len(points), mixture.predict_proba(points.reshape(-1, points.shape[-1]))
        shares = shares.reshape(*points.shape[:2], -1).mean(0)
        expected, mean = shares @ mixture.means_, points.mean(0)
        apart, deviations = mixture.means_ - expected[:, None], (points - mean).swapaxes(0, 1)
        scatter = np.tensordot(shares, mixture.covariances_, 1) + (shares[..., None] * apart).swapaxes(1, 2) @ apart
        scatter = strength * scatter + deviations.swapaxes(1, 2) @ deviations
        scatter += count / (count + 1) * (mean - expected)[:, :, None] * (mean - expected)[:, None]
        joint, mean = scatter / (count + strength) * self.scale * self.scale[:, None], self.middle + self.scale * mean
        matrices = np.linalg.solve(joint[:, :size, :size], joint[:, :size, size:]).swapaxes(1, 2)
        left = joint[:, size:, size:] - matrices @ joint[:, :size, size:]
        offsets = mean[:, size:] - np.einsum("tij,tj->ti", matrices, mean[:, :size])
        return Conditional(matrices, offsets, (left + left.swapaxes(1, 2)) / 2)
