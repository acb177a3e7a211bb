"""Fits a model's parameters to flights: by one step, and then by the lagged criterion (Abbeel and Ng, 2005)."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rlcli.plugin import Model
from rlcli_plugins.control.squares import least_squares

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
    # The number of each one's flight, and the step at which it starts.
    places: np.ndarray

    @classmethod
    def of(cls, flights: Sequence[Flight], length: int, most: int) -> "Windows":
        places = np.array(
            [(n, at) for n, flight in enumerate(flights) for at in range(len(flight.actions) - length + 1)]
        )
        places = places[np.linspace(0, len(places) - 1, min(len(places), most)).astype(int)]
        seen = np.stack([flights[n].observations[start : start + length + 1] for n, start in places], 2)
        return cls(seen, np.stack([flights[n].actions[start : start + length] for n, start in places], 2), places)

    @classmethod
    def for_fit(cls, model: Model, parameters: np.ndarray, flights: Sequence[Flight], length: int) -> "Windows":
        lengths, size = (
            [len(flight.actions) for flight in flights],
            model.state_size or flights[0].observations.shape[1],
        )
        length = min(length, max(lengths))
        # Windows that overlap by more than three quarters add little.
        useful, affordable = sum(lengths) * min(4, length) // length, _MOST_SLOPES // (length * size * len(parameters))
        return cls.of(flights, length, max(min(useful, affordable), 1))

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
        scaled = np.nan_to_num(scaled, nan=_WORST_ERROR).clip(-_WORST_ERROR, _WORST_ERROR)
        # What is steady in one flight and differs in the next, as the wind does, counts once and not in each window.
        _, firsts, counts = np.unique(self.places[:, 0], return_index=True, return_counts=True)
        steady = np.add.reduceat(scaled, firsts, 2) / counts - scaled.mean(2, keepdims=True)
        return (scaled - np.repeat(steady * (1 - counts**-0.5), counts, 2)).ravel()

    def slopes(self, parameters: np.ndarray, model: Model) -> np.ndarray:
        """Of the residuals, with a row for each parameter."""
        slopes = np.empty((len(parameters), self.observations[1:, : model.state_size].size))
        for row, move in zip(slopes, _NUDGE * np.eye(len(parameters)), strict=True):
            row[:] = self.residuals(parameters + move, model) - self.residuals(parameters - move, model)
        slopes /= 2 * _NUDGE
        return slopes

    def determined(self, parameters: np.ndarray, model: Model) -> int:
        """How many directions among the parameters change the predictions."""
        slopes = self.slopes(parameters, model)
        slopes /= np.maximum(np.linalg.norm(slopes, axis=1, keepdims=True), 1e-12)
        return int((np.linalg.eigvalsh(slopes @ slopes.T) > _LEAST_STRENGTH**2).sum())


def fit(model: Model, parameters: np.ndarray, flights: Sequence[Flight], lookahead: int) -> np.ndarray:
    """From a first guess."""
    steps = Windows.for_fit(model, parameters, flights, 1)
    varied = steps._replace(actions=steps.actions + np.random.default_rng(0).normal(0, 0.1, steps.actions.shape))
    if steps.determined(parameters, model) < varied.determined(parameters, model):
        raise SingularFit(
            "the actions in the demonstrations follow exactly from the observations, or never vary, so their effect "
            "cannot be told apart. Record some with noise on the actions"
        )
    for windows in [steps, Windows.for_fit(model, parameters, flights, lookahead)][:lookahead]:
        parameters = least_squares(partial(windows.residuals, model=model), parameters)
    return parameters
