"""Infers the hidden trajectory that several demonstrations follow, each at a pace of its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rlcli_plugins.control.fitting import Flight
from rlcli_plugins.control.problem import Problem
from rlcli_plugins.control.riccati import Linear
from rlcli_plugins.trajectories.smoothing import smoothed
from rlcli_plugins.trajectories.warping import STRIDES, aligned

# Hidden steps in one of the task's.
_FINER = 2
# As shares of each entry's variance in the demonstrations.
_LEAST_VARIANCE, _FIRST_NOISE, _FIRST_BIAS_NOISE = 1e-8, 1e-4, 1e-7


class Trajectory(NamedTuple):
    """With a row for each step of the task."""

    observations: np.ndarray
    actions: np.ndarray
    # Of the demonstrations around it, in each entry of the state and then of the action.
    variances: np.ndarray
    # For each demonstration, the step that each of its own matches.
    times: list[np.ndarray]


def resampled(rows: np.ndarray, count: int) -> np.ndarray:
    return np.transpose([np.interp(np.linspace(0, 1, count), np.linspace(0, 1, len(rows)), x) for x in rows.T])


def _dynamics(problem: Problem, hidden: np.ndarray, rest: np.ndarray) -> Linear:
    """Of the state, the action and the model's bias, around the hidden trajectory. The last two only drift."""
    size, joined = problem.size, hidden.shape[1]
    states, actions = np.split(hidden[:-1], [size], 1)
    following, slopes = problem.linearized(0, np.hstack([states, rest[:-1]]), actions)
    matrices, offsets = np.tile(np.eye(joined + size), (len(states), 1, 1)), np.zeros((len(states), joined + size))
    matrices[:, :size, :joined] += (slopes - np.eye(size, joined)) / _FINER
    matrices[:, :size, joined:] = np.eye(size)
    offsets[:, :size] = (following[:, :size] - np.einsum("tij,tj->ti", slopes, hidden[:-1])) / _FINER
    return Linear(matrices, offsets)


def inferred(problem: Problem, flights: Sequence[Flight], rounds: int) -> Trajectory:
    size = problem.size
    shown = [np.hstack([seen[:, :size], np.vstack([taken, taken[-1:]])]) for seen, taken in flights]
    count = _FINER * round(np.mean([len(flight.actions) for flight in flights])) + 1
    hidden, rows = np.mean([resampled(each, count) for each in shown], 0), np.vstack(shown)
    rest = (
        resampled(flights[0].observations[:, size:], count)
        if size < flights[0].observations.shape[1]
        else hidden[:, :0]
    )
    scale = np.where(rows.var(0) > 0, rows.var(0), 1)
    spread = np.append(scale, _FIRST_NOISE * scale[:size])
    times = [np.rint(np.linspace(0, count - 1, len(each))).astype(int) for each in shown]
    noise, floor = np.append(_FIRST_NOISE * scale, _FIRST_BIAS_NOISE * scale[:size]), _LEAST_VARIANCE * spread
    variances, chances = (rows - hidden[np.concatenate(times)]).var(0) + floor[: len(scale)], np.full(3, 1 / 3)
    for _ in range(rounds):
        steps, sums = np.concatenate(times), np.zeros_like(hidden)
        np.add.at(sums, steps, rows)
        visits = np.bincount(steps, minlength=count)[:, None]
        found = smoothed(_dynamics(problem, hidden, rest), noise, sums / visits.clip(1), visits / variances, spread)
        hidden, noise = found.means[:, : len(scale)], np.maximum(found.noise, floor)
        variances = ((rows - hidden[steps]) ** 2 + found.variances[steps, : len(scale)]).mean(0) + floor[: len(scale)]
        times = [aligned(each, hidden, variances, chances) for each in shown]
        strides = 1 + (np.concatenate([np.diff(each) for each in times]) == STRIDES[:, None]).sum(1)
        chances = strides / strides.sum()
    states, actions = np.split(hidden, [size], 1)
    held = actions[:-1].reshape(-1, _FINER, actions.shape[1]).mean(1).clip(problem.low, problem.high)
    return Trajectory(np.hstack([states, rest])[::_FINER], held, variances, [each / _FINER for each in times])
