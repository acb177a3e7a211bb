"""A model and a cost, and their expansions by finite differences. Arrays here have a row for each step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from rlcli.plugin import Model, formulas, names_in
from rlcli_plugins.control.riccati import Quadratic

_SLOPE_STEP, _CURVATURE_STEP = 1e-5, 1e-3
# Larger arrays would leave the processor's cache.
_CASES_AT_ONCE = 4096

# From the steps' numbers, and from observations, actions and next observations with a column for each.
Cost = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def written_cost(terms: Sequence[tuple[str, list[float]]], model: Model) -> Cost:
    """The negative of a recipe's reward."""
    expressions, weights = [term[0] for term in terms], [np.array(term[1]) for term in terms]
    reads_reward = any("reward" in names_in(expression) for expression in expressions)

    def cost(steps: np.ndarray, observation: np.ndarray, action: np.ndarray, following: np.ndarray) -> np.ndarray:
        values = {"obs": observation, "action": action, "next_obs": following, "terminated": np.zeros(1)}
        values |= {"reward": model.reward(observation, action, following)} if reads_reward else {}
        parts = zip(weights, formulas.entries(expressions, values, len(steps)), strict=True)
        return -np.sum([weight @ entries for weight, entries in parts], 0)

    return cost


def bounds(space: Any) -> tuple[np.ndarray, np.ndarray]:
    return space.low.astype(float), space.high.astype(float)


@cache
def _stencil(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Columns for no move, for a move up and down each axis, and for a move up each pair; and those pairs."""
    axes, (first, second) = np.eye(size), np.triu_indices(size, 1)
    return np.hstack([np.zeros((size, 1)), axes, -axes, axes[:, first] + axes[:, second]]), first, second


@dataclass(frozen=True)
class Problem:
    model: Model
    # One set, or a row for each step.
    parameters: np.ndarray
    cost: Cost
    # Of the observation's leading entries, which are the state.
    size: int
    low: np.ndarray
    high: np.ndarray
    # For each step, what is added to the state that the model predicts.
    biases: np.ndarray | None = None

    def advance(self, step: int, observation: np.ndarray, action: np.ndarray) -> np.ndarray:
        """For a column of each case."""
        parameters = self.parameters if self.parameters.ndim == 1 else self.parameters.take(step, 0, mode="clip")
        following = np.asarray(self.model.step(observation, action, parameters), float)
        if self.biases is not None and step < len(self.biases):
            following = following.copy()
            following[: self.size] += self.biases[step, :, None]
        return following

    def _moved(self, observations: np.ndarray, actions: np.ndarray, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Indexed by entry, step and move."""
        seen = observations.T[..., None].repeat(moves.shape[-1], 2)
        seen[: self.size] += moves[: self.size, None]
        return seen, actions.T[..., None] + moves[self.size :, None]

    def linearized(self, first: int, observations: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From step `first` on: each next observation, and the slopes of its state in the state and the action."""
        joined = self.size + len(self.low)
        moves = _SLOPE_STEP * _stencil(joined)[0][:, : 1 + 2 * joined]
        seen, taken = self._moved(observations, actions, moves)
        span, reached = 1 if self.parameters.ndim > 1 else max(_CASES_AT_ONCE // moves.shape[1], 1), np.empty_like(seen)
        for start in range(0, len(actions), span):
            rows = slice(start, start + span)
            parameters = (
                self.parameters.take(first + start, 0, mode="clip") if self.parameters.ndim > 1 else self.parameters
            )
            cases = seen[:, rows].reshape(len(seen), -1), taken[:, rows].reshape(len(taken), -1)
            reached[:, rows] = np.reshape(self.model.step(*cases, parameters), seen[:, rows].shape)
        following, states = reached[..., 0].T.copy(), reached[: self.size].swapaxes(0, 1)
        if self.biases is not None:
            biases = self.biases[first : first + len(actions)]
            following[: len(biases), : self.size] += biases
        return following, (states[..., 1 : 1 + joined] - states[..., 1 + joined :]) / (2 * _SLOPE_STEP)

    def quadratized(
        self, first: int, observations: np.ndarray, actions: np.ndarray, following: np.ndarray, slopes: np.ndarray
    ) -> Quadratic:
        """Each step's cost in the state and the action, made convex. The next state moves along its slopes."""
        joined = slopes.shape[-1]
        stencil, rows, columns = _stencil(joined)
        moves, count = _CURVATURE_STEP * stencil, stencil.shape[1]
        costs, span = np.empty((len(actions), count)), max(_CASES_AT_ONCE // count, 1)
        for start in range(0, len(actions), span):
            part = slice(start, start + span)
            after = following[part].T[..., None].repeat(count, 2)
            after[: self.size] += (slopes[part] @ moves).swapaxes(0, 1)
            cases = (x.reshape(len(x), -1) for x in (*self._moved(observations[part], actions[part], moves), after))
            steps = np.repeat(first + start + np.arange(after.shape[1]), count)
            costs[part] = self.cost(steps, *cases).reshape(-1, count)
        here, up, down, both = np.split(costs, [1, 1 + joined, 1 + 2 * joined], 1)
        hessian = np.zeros((len(actions), joined, joined))
        hessian[:, range(joined), range(joined)] = up + down - 2 * here
        hessian[:, columns, rows] = both - up[:, rows] - up[:, columns] + here
        if not np.isfinite(hessian).all():
            raise np.linalg.LinAlgError("The cost is not finite.")
        strengths, axes = np.linalg.eigh(hessian / _CURVATURE_STEP**2)
        convex = (axes * np.maximum(strengths, 0)[:, None]) @ axes.swapaxes(1, 2)
        return Quadratic(convex, (up - down) / (2 * _CURVATURE_STEP))
