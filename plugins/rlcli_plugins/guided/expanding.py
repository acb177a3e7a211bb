"""The recipe's reward as a quadratic cost around one condition's rollouts."""

from collections.abc import Callable

import numpy as np

from rlcli.plugin.learning import Transitions, in_blocks
from rlcli_plugins.control.expansion import Cost, quadratized
from rlcli_plugins.control.riccati import Quadratic
from rlcli_plugins.guided.improving import LocalProblem
from rlcli_plugins.guided.regression import Conditional

# Rewards are scored in float32, and a wide difference also smooths them.
_CURVATURE_STEP = 0.02


def imagined_cost(score: Callable[[Transitions], np.ndarray], sizes: dict[str, int]) -> Cost:
    """`sizes` are each part's entries in a state. An image's place is taken by its points, or else it is empty."""

    def parts(states: np.ndarray) -> dict[str, np.ndarray]:
        return dict(
            zip(sizes, np.split(states.T.astype(np.float32), np.cumsum([*sizes.values()])[:-1], 1), strict=True)
        )

    def cost(steps: np.ndarray, state: np.ndarray, action: np.ndarray, following: np.ndarray) -> np.ndarray:
        flags, rewards = np.zeros(len(steps), bool), np.zeros(len(steps), np.float32)
        imagined = Transitions(parts(state), action.T.astype(np.float32), parts(following), flags, flags, rewards)
        return -in_blocks(score, imagined).astype(float)

    return cost


def local_problem(cost: Cost, states: np.ndarray, actions: np.ndarray, changes: Conditional) -> LocalProblem:
    """The states and actions are indexed by rollout and step. Each rollout's expansion counts alike."""
    joined = np.concatenate([states[:, :-1], actions], 2)
    dynamics = changes._replace(matrices=changes.matrices + np.eye(*changes.matrices.shape[1:]))
    before, taken, after = (x.reshape(-1, x.shape[-1]) for x in (states[:, :-1], actions, dynamics.mean(joined)))
    slopes = np.tile(dynamics.matrices, (len(states), 1, 1))
    around = quadratized(cost, 0, before, taken, after, slopes, _CURVATURE_STEP)
    hessians, gradients = (x.reshape(*joined.shape[:2], *x.shape[1:]) for x in around)
    pulls, here = np.einsum("rtij,rtj->rti", hessians, joined), cost(np.arange(len(taken)), before.T, taken.T, after.T)
    constant = (here.sum() + (joined * (pulls / 2 - gradients)).sum()) / len(states)
    return LocalProblem(dynamics, Quadratic(hessians.mean(0), (gradients - pulls).mean(0)), constant, states[:, 0])
