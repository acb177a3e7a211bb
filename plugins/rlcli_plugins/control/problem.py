"""A model with a cost, and the model's slopes by finite differences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlcli.plugin import Model, formulas, names_in
from rlcli_plugins.control.expansion import CASES_AT_ONCE, Cost, moved, stencil

_SLOPE_STEP = 1e-5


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

    def linearized(self, first: int, observations: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From step `first` on: each next observation, and the slopes of its state in the state and the action."""
        joined = self.size + len(self.low)
        moves = _SLOPE_STEP * stencil(joined)[0][:, : 1 + 2 * joined]
        seen, taken = moved(observations, actions, moves)
        span, reached = 1 if self.parameters.ndim > 1 else max(CASES_AT_ONCE // moves.shape[1], 1), np.empty_like(seen)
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
