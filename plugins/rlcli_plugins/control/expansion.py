"""A cost to second order, by finite differences. Arrays here have a row for each step."""

from collections.abc import Callable
from functools import cache

import numpy as np

from rlcli_plugins.control.riccati import Quadratic

# Larger arrays would leave the processor's cache.
CASES_AT_ONCE = 4096

# From the steps' numbers, and from observations, actions and next observations with a column for each.
Cost = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@cache
def stencil(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Columns for no move, for a move up and down each axis, and for a move up each pair; and those pairs."""
    axes, (first, second) = np.eye(size), np.triu_indices(size, 1)
    return np.hstack([np.zeros((size, 1)), axes, -axes, axes[:, first] + axes[:, second]]), first, second


def moved(observations: np.ndarray, actions: np.ndarray, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indexed by entry, step and move. A move is of the observation's leading entries, and then of the action."""
    seen, size = observations.T[..., None].repeat(moves.shape[-1], 2), len(moves) - actions.shape[1]
    seen[:size] += moves[:size, None]
    return seen, actions.T[..., None] + moves[size:, None]


def quadratized(
    cost: Cost,
    first: int,
    observations: np.ndarray,
    actions: np.ndarray,
    following: np.ndarray,
    slopes: np.ndarray,
    step: float = 1e-3,
) -> Quadratic:
    """In the changes of the state and the action, and made convex. The next state moves along its slopes."""
    size, joined = slopes.shape[1:]
    directions, rows, columns = stencil(joined)
    moves, count = step * directions, directions.shape[1]
    costs, span = np.empty((len(actions), count)), max(CASES_AT_ONCE // count, 1)
    for start in range(0, len(actions), span):
        part = slice(start, start + span)
        after = following[part].T[..., None].repeat(count, 2)
        after[:size] += (slopes[part] @ moves).swapaxes(0, 1)
        cases = (x.reshape(len(x), -1) for x in (*moved(observations[part], actions[part], moves), after))
        steps = np.repeat(first + start + np.arange(after.shape[1]), count)
        costs[part] = cost(steps, *cases).reshape(-1, count)
    here, up, down, both = np.split(costs, [1, 1 + joined, 1 + 2 * joined], 1)
    hessian = np.zeros((len(actions), joined, joined))
    hessian[:, range(joined), range(joined)] = up + down - 2 * here
    hessian[:, columns, rows] = both - up[:, rows] - up[:, columns] + here
    if not np.isfinite(hessian).all():
        raise np.linalg.LinAlgError("The cost is not finite.")
    strengths, axes = np.linalg.eigh(hessian / step**2)
    convex = (axes * np.maximum(strengths, 0)[:, None]) @ axes.swapaxes(1, 2)
    return Quadratic(convex, (up - down) / (2 * step))
