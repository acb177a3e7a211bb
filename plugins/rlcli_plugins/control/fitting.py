"""Fits a model's parameters to flights: by one step, and then by the lagged criterion (Abbeel and Ng, 2005)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from rlcli.plugin import Model

# Bounds the time and memory of a fit. A longer log has its windows thinned evenly.
_MOST_SLOPES = 10_000_000
# A prediction that is this many spreads off has diverged.
_WORST_ERROR = 1e3
_LEAST_STRENGTH, _NUDGE = 1e-5, 1e-6


class SingularFit(Exception):
    """The flights do not determine the model."""


class Flight(NamedTuple):
    # One more than the actions.
    observations: np.ndarray
    actions: np.ndarray


class Windows(NamedTuple):
    """Stretches of flights, indexed by step, entry and window."""

    observations: np.ndarray
    actions: np.ndarray

    @classmethod
    def of(cls, flights: Sequence[Flight], length: int, most: int) -> "Windows":
        starts = [(flight, start) for flight in flights for start in range(len(flight.actions) - length + 1)]
        kept = [starts[index] for index in np.linspace(0, len(starts) - 1, min(len(starts), most)).astype(int)]
        seen = np.stack([flight.observations[start : start + length + 1] for flight, start in kept], 2)
        return cls(seen, np.stack([flight.actions[start : start + length] for flight, start in kept], 2))

    @np.errstate(all="ignore")
    def errors(self, model: Model, parameters: np.ndarray) -> np.ndarray:
        """Of the state, when the model is run from each window's start under the recorded actions."""
        predicted = [self.observations[0]]
        for action in self.actions:
            predicted.append(np.asarray(model.step(predicted[-1], action, parameters)))
        return (np.array(predicted[1:]) - self.observations[1:])[:, : model.state_size]

    def residuals(self, parameters: np.ndarray, model: Model) -> np.ndarray:
        """In units of how much each entry changes over a window, so that no choice of units matters."""
        spread = (self.observations[-1] - self.observations[0])[: model.state_size].std(1, keepdims=True)
        scaled = self.errors(model, parameters) / np.where(spread > 1e-9, spread, 1)
        return np.nan_to_num(scaled, nan=_WORST_ERROR).clip(-_WORST_ERROR, _WORST_ERROR).ravel()


def _determined(model: Model, parameters: np.ndarray, windows: Windows) -> int:
    """How many directions among the parameters change the predictions."""
    moves = _NUDGE * np.eye(len(parameters))
    slopes = np.array([windows.errors(model, parameters + x) - windows.errors(model, parameters - x) for x in moves])
    slopes = np.nan_to_num(slopes.reshape(len(moves), -1))
    slopes /= np.maximum(np.linalg.norm(slopes, axis=1, keepdims=True), 1e-12)
    return int((np.linalg.eigvalsh(slopes @ slopes.T) > _LEAST_STRENGTH**2).sum())


def fit(model: Model, first_guess: np.ndarray, flights: Sequence[Flight], lookahead: int) -> np.ndarray:
    size, parameters = model.state_size or flights[0].observations.shape[1], first_guess
    lookahead = min(lookahead, max(len(flight.actions) for flight in flights))
    for length in dict.fromkeys([1, lookahead]):
        # Windows that overlap by more than three quarters add little.
        useful = sum(len(flight.actions) for flight in flights) * min(4, length) // length
        windows = Windows.of(flights, length, max(min(useful, _MOST_SLOPES // (length * size * len(parameters))), 1))
        if length == 1:
            varied = windows.actions + np.random.default_rng(0).normal(0, 0.1, windows.actions.shape)
            if _determined(model, parameters, windows) < _determined(
                model, parameters, windows._replace(actions=varied)
            ):
                raise SingularFit(
                    "the actions in the demonstrations follow exactly from the observations, or never vary, so their "
                    "effect cannot be told apart. Record some with noise on the actions"
                )
        found = least_squares(windows.residuals, parameters, x_scale="jac", ftol=1e-4, max_nfev=30, args=(model,))
        parameters = found.x
    return parameters
