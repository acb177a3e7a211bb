"""The geometry of feature matching. A policy's gap is the teacher's features less its own, and `gaps` has one a row."""

import clarabel
import numpy as np
from scipy import optimize, sparse

from rlcli.plugin import RunError

_USABLE = (clarabel.SolverStatus.Solved, clarabel.SolverStatus.AlmostSolved)


def counted(gaps: np.ndarray, only_shortfalls: bool) -> np.ndarray:
    return np.maximum(gaps, 0) if only_shortfalls else gaps


def distances(gaps: np.ndarray, only_shortfalls: bool) -> np.ndarray:
    return np.linalg.norm(counted(gaps, only_shortfalls), axis=-1)


def nearest_mixture(gaps: np.ndarray, only_shortfalls: bool) -> np.ndarray:
    """The shares whose mixture has the least gap. This is the dual of the max-margin program, whose w is that gap."""
    own = distances(gaps, only_shortfalls)
    alone = np.eye(1, len(gaps), int(own.argmin()))[0]
    if len(gaps) == 1 or not own.min():
        return alone
    # A crashed policy's gap can be a million times another's, so each enters at unit length.
    lengths = np.linalg.norm(gaps, axis=1)
    columns = (gaps / lengths[:, None]).T
    if not only_shortfalls:
        # The same lengths and angles, in no more dimensions than there are policies.
        columns = np.linalg.qr(columns, mode="r")
    (size, count), scales = columns.shape, lengths.min() / lengths
    # The unknowns are the scaled shares, and then the mixture's gap, or a bound on it.
    squares = sparse.diags_array(np.repeat([0.0, 1.0], [count, size]), format="csc")
    rows = [[scales[None], None], [-sparse.eye_array(count), None], [columns, -sparse.eye_array(size)]]
    last_cone = clarabel.NonnegativeConeT if only_shortfalls else clarabel.ZeroConeT
    cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(count), last_cone(size)]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads, settings.tol_gap_abs = False, 1, 1e-14
    constraints, sides = sparse.block_array(rows, format="csc"), np.eye(1, 1 + count + size)[0]
    solution = clarabel.DefaultSolver(squares, np.zeros(count + size), constraints, sides, cones, settings).solve()
    if solution.status not in _USABLE:
        raise RunError(f"The mixture's quadratic program ended as {solution.status}. Give the features like sizes.")
    shares = np.maximum(solution.x[:count], 0) * scales
    shares /= shares.sum()
    return shares if distances(shares @ gaps, only_shortfalls) < own.min() else alone


def unit_weights(direction: np.ndarray, least: float | None) -> np.ndarray:
    """The unit vector that points most nearly that way, with no entry below `least`."""
    unit = direction / np.linalg.norm(direction)
    if least is None or unit.min() >= least:
        return unit
    scale = optimize.brentq(lambda scale: np.linalg.norm(np.maximum(scale * unit, least)) - 1, 0, 2)
    return np.maximum(scale * unit, least)
