"""Nonlinear least squares for far more residuals than parameters, with one copy of their slopes in memory."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, optimize

_NUDGE = np.finfo(float).eps ** 0.5


def least_squares(residuals: Callable[[np.ndarray], np.ndarray], start: np.ndarray) -> np.ndarray:
    """SciPy would hold eight copies. It is given the problem turned so that only the first residual is not 0.

    A rotation keeps each sum of squares, so its steps are the same.
    """
    size = len(start)

    def turned(parameters: np.ndarray) -> np.ndarray:
        return np.append(np.linalg.norm(residuals(parameters)), np.zeros(size))

    def slopes(parameters: np.ndarray) -> np.ndarray:
        here = residuals(parameters)
        rows = np.zeros((size + 1, max(len(here), size + 1)))
        rows[0, : len(here)] = here
        for row, nudge in zip(rows[1:], np.diag(_NUDGE * np.maximum(np.abs(parameters), 1)), strict=True):
            row[: len(here)] = (residuals(parameters + nudge) - here) / nudge.sum()
        triangle = linalg.qr(rows.T, overwrite_a=True, mode="raw", check_finite=False)[1]
        return np.copysign(1, triangle[0, 0]) * triangle[:, 1:]

    return optimize.least_squares(turned, start, slopes, x_scale="jac", ftol=1e-4, max_nfev=30).x
