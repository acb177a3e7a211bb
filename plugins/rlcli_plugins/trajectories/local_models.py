"""A model for each step of a trajectory, from the parts of the demonstrations that were aligned near it."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import make_interp_spline

from rlcli.plugin import Model
from rlcli_plugins.control.fitting import Flight, Windows
from rlcli_plugins.trajectories.inference import Trajectory

# All the windows count this much at every step, which settles what those nearby leave open.
_DISTANT_WEIGHT = 0.01


def local_parameters(
    model: Model, overall: np.ndarray, flights: Sequence[Flight], trajectory: Trajectory, lookahead: int, width: float
) -> np.ndarray:
    """A row for each step: one Gauss-Newton step from the overall fit, with Gaussian weights in time."""
    windows = Windows.for_fit(model, overall, flights, lookahead)
    middles = np.array(
        [trajectory.times[flight][start + len(windows.actions) // 2] for flight, start in windows.places]
    )
    residuals, slopes = windows.residuals(overall, model), windows.slopes(overall, model)
    count, found = len(trajectory.actions), []
    knots = np.linspace(0, count, min(int(2 * count / width), count) + 2)
    for knot in knots:
        weights = np.resize(np.exp(-(((middles - knot) / width) ** 2)) + _DISTANT_WEIGHT, len(residuals))
        weighted = slopes * weights
        found.append(overall - np.linalg.lstsq(weighted @ slopes.T, weighted @ residuals, 1e-10)[0])
    return make_interp_spline(knots, found, 1)(np.arange(count))
