"""Improves a linear-Gaussian controller as far as a bound on its KL divergence allows."""

from typing import NamedTuple

import numpy as np

from rlcli_plugins.control.riccati import Linear, Quadratic, backward
from rlcli_plugins.guided.regression import Conditional

# Of the weight of the KL divergence.
_LOG_LEAST, _LOG_MOST = np.log(1e-8), np.log(1e16)
_TRIES, _SLACK = 50, 0.1


class Moments(NamedTuple):
    """Of the state and the action, joined, at each step."""

    means: np.ndarray
    covariances: np.ndarray

    def expected(self, costs: Quadratic) -> float:
        squares = self.covariances + self.means[:, :, None] * self.means[:, None]
        return float((costs.hessian * squares).sum() / 2 + (costs.gradient * self.means).sum())


class LocalProblem(NamedTuple):
    """What one condition's rollouts say, in the task's own coordinates."""

    dynamics: Conditional
    costs: Quadratic
    # Summed over the steps, the costs' constant terms.
    constant: float
    # The first state of each rollout.
    starts: np.ndarray

    def moments(self, controller: Conditional) -> Moments:
        steps, size = controller.matrices.shape[::2]
        lifts = np.concatenate([np.broadcast_to(np.eye(size), (steps, size, size)), controller.matrices], 1)
        means, covariances = np.zeros(lifts.shape[:2]), np.zeros((steps, lifts.shape[1], lifts.shape[1]))
        means[:, size:], covariances[:, size:, size:] = controller.offsets, controller.covariances
        mean, covariance = self.starts.mean(0), np.cov(self.starts.T, bias=True).reshape(size, size)
        for step, (lift, matrix, offset, noise) in enumerate(zip(lifts, *self.dynamics, strict=True)):
            means[step] += lift @ mean
            covariances[step] += lift @ covariance @ lift.T
            mean, covariance = matrix @ means[step] + offset, matrix @ covariances[step] @ matrix.T + noise
        return Moments(means, covariances)

    def cost(self, controller: Conditional) -> float:
        return self.constant + self.moments(controller).expected(self.costs)

    def divergence(self, controller: Conditional, reference: Conditional) -> float:
        """Of the trajectories of the one from those of the other."""
        size, precisions = controller.matrices.shape[-1], np.linalg.inv(reference.covariances)
        means, covariances = self.moments(controller)
        gains, ratios = controller.matrices - reference.matrices, precisions @ controller.covariances
        gaps = controller.mean(means[:, :size]) - reference.mean(means[:, :size])
        squares = gaps[:, :, None] * gaps[:, None] + gains @ covariances[:, :size, :size] @ gains.swapaxes(1, 2)
        shapes = np.trace(ratios, 0, 1, 2) - ratios.shape[-1] - np.linalg.slogdet(ratios)[1]
        return float((precisions * squares).sum() + shapes.sum()) / 2

    @np.errstate(all="ignore")
    def improved(self, reference: Conditional, bound: float, entropy: float) -> tuple[Conditional, float]:
        """With its divergence from the reference, which is at most the bound."""
        steps, actions, _ = reference.matrices.shape
        # The action less the reference's, but for its offset.
        gaps = np.concatenate([-reference.matrices, np.broadcast_to(np.eye(actions), (steps, actions, actions))], 2)
        weighted = gaps.swapaxes(1, 2) @ np.linalg.inv(reference.covariances)
        surprise = Quadratic(weighted @ gaps, -np.einsum("tij,tj->ti", weighted, reference.offsets))
        best, low, high = (reference, 0.0), _LOG_LEAST, _LOG_MOST
        for _ in range(_TRIES):
            weight = np.exp(middle := (low + high) / 2)
            costs = Quadratic(
                *((own + weight * other) / (weight + entropy) for own, other in zip(self.costs, surprise, strict=True))
            )
            try:
                found = backward(Linear(*self.dynamics[:2]), costs)
                controller = Conditional(found.gains, found.shifts, np.linalg.inv(found.curvatures))
                divergence = self.divergence(controller, reference)
            except np.linalg.LinAlgError:
                divergence = np.inf
            if 0 <= divergence <= bound:
                best, high = (controller, divergence), middle
            else:
                low = middle
            if best[1] >= (1 - _SLACK) * bound or high - low < 0.01:
                break
        return best
