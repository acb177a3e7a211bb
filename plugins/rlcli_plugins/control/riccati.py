"""The backward pass of linear-quadratic control."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv


class Linear(NamedTuple):
    """At each step, the next state is `matrices` times the state and the action, joined, plus `offsets`."""

    matrices: np.ndarray
    offsets: np.ndarray


class Quadratic(NamedTuple):
    """Half of z'Hz, plus g'z: one such function, or one for each step."""

    hessian: np.ndarray
    gradient: np.ndarray

    def at(self, step: int) -> "Quadratic":
        return Quadratic(self.hessian[step], self.gradient[step])


class Solution(NamedTuple):
    """At each step, the best action is `gains` times the state, plus `shifts`."""

    gains: np.ndarray
    shifts: np.ndarray
    # Of the cost to go in the action.
    curvatures: np.ndarray
    # The cost to go from each step's state, and from the last one's outcome.
    values: Quadratic


def _solved(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    _, solution, fault = dposv(matrix, right)
    if fault:
        raise np.linalg.LinAlgError("The cost to go has no minimum in the action.")
    return solution


def _within(
    curvature: np.ndarray, slopes: np.ndarray, law: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Holds at its bound, with no feedback, each action that presses on one (Tassa, Mansard and Todorov, 2014)."""
    held = None
    for _ in range(2 * len(law) + 1):
        shift = np.minimum(np.maximum(law[:, -1], low), high)
        pull = slopes[:, -1] + curvature @ shift
        before, held = held, ((shift == low) & (pull > 0)) | ((shift == high) & (pull < 0))
        law[:, -1] = shift
        if before is not None and (before == held).all():
            break
        law[held, :-1] = 0
        if (free := ~held).any():
            law[free] = -_solved(curvature[free][:, free], slopes[free] + curvature[free][:, held] @ law[held])
    return law


def backward(
    dynamics: Linear,
    costs: Quadratic,
    final: Quadratic | None = None,
    damping: float = 0.0,
    bounds: tuple[np.ndarray, np.ndarray] | None = None,
) -> Solution:
    """`bounds` are on each step's shift. Raises LinAlgError if the cost to go has no minimum in some action."""
    steps, size, joined = dynamics.matrices.shape
    # With a 1 after the state, each function is one matrix, and a step is a few products.
    moves, prices = np.zeros((steps, size + 1, joined + 1)), np.zeros((steps, joined + 1, joined + 1))
    order = np.r_[:size, size + 1 : joined + 1]
    moves[:, :size, order], moves[:, :size, size], moves[:, size, size] = *dynamics, 1
    prices[:, order[:, None], order] = costs.hessian
    prices[:, size, order] = prices[:, order, size] = costs.gradient
    values, laws = np.zeros((steps + 1, size + 1, size + 1)), np.empty((steps, joined - size, size + 1))
    if final:
        values[-1, :size, :size], values[-1, :size, size], values[-1, size, :size] = *final, final.gradient
    closed, extra = np.eye(joined + 1, size + 1), damping * np.eye(joined - size)
    for step in reversed(range(steps)):
        whole = prices[step]
        whole += moves[step].T @ values[step + 1] @ moves[step]
        curvature, slopes = whole[size + 1 :, size + 1 :] + extra, whole[size + 1 :, : size + 1]
        law = -_solved(curvature, slopes)
        if bounds and ((law[:, -1] < bounds[0][step]) | (law[:, -1] > bounds[1][step])).any():
            law = _within(curvature, slopes, law, bounds[0][step], bounds[1][step])
        laws[step] = closed[size + 1 :] = law
        value = closed.T @ whole @ closed
        values[step] = (value + value.T) / 2
    if not np.isfinite(values).all():
        raise np.linalg.LinAlgError("The cost to go is not finite.")
    to_go = Quadratic(values[:, :size, :size], values[:, :size, size])
    return Solution(laws[..., :-1], laws[..., -1], prices[:, size + 1 :, size + 1 :], to_go)
