"""Infinite-horizon LQR, around the steady state that costs least."""

import numpy as np
from scipy.optimize import minimize

from rlcli_plugins.control.expansion import quadratized
from rlcli_plugins.control.planning import Diverged, Plan, Window
from rlcli_plugins.control.problem import Problem
from rlcli_plugins.control.riccati import Linear, Quadratic, backward

_PENALTIES, _MOST_DRIFT = (1e2, 1e5, 1e8), 1e-4
_STEPS_AT_ONCE, _MOST_ROUNDS = 250, 80


def _expanded(problem: Problem, start: np.ndarray, point: np.ndarray) -> tuple[float, Quadratic, Linear]:
    """At a state and an action, joined. The offset is how far the state drifts in a step."""
    seen, action = np.append(point[: problem.size], start[problem.size :])[None], point[None, problem.size :]
    following, slopes = problem.linearized(0, seen, action)
    cost = problem.cost(np.zeros(1, int), seen.T, action.T, following.T).item()
    drift = (following - seen)[0, : problem.size]
    return cost, quadratized(problem.cost, 0, seen, action, following, slopes).at(0), Linear(slopes[0], drift)


def _steady_point(problem: Problem, start: np.ndarray, point: np.ndarray) -> np.ndarray:
    """By Gauss-Newton, under a rising penalty on the drift. Some entries, such as a position's, never drift."""
    staying = np.eye(problem.size, len(point))

    def penalized(point: np.ndarray, penalty: float) -> tuple[float, np.ndarray, np.ndarray]:
        cost, (hessian, gradient), (slopes, drift) = _expanded(problem, start, point)
        change = slopes - staying
        return (
            cost + penalty * drift @ drift / 2,
            gradient + penalty * drift @ change,
            hessian + penalty * change.T @ change,
        )

    for penalty in _PENALTIES:
        point = minimize(
            lambda *given: penalized(*given)[:2],
            point,
            (penalty,),
            "trust-ncg",
            jac=True,
            hess=lambda *given: penalized(*given)[2],
            options={"maxiter": 200, "gtol": 1e-9},
        ).x
    return point


@np.errstate(all="ignore")
def regulator(problem: Problem, start: np.ndarray) -> Plan:
    """A plan of one step, to be repeated."""
    guess = Window(problem, start).guessed(1)
    try:
        point = _steady_point(problem, start, np.append(guess.observations[1, : problem.size], guess.actions))
        cost, price, (slopes, drift) = _expanded(problem, start, point)
    except (np.linalg.LinAlgError, ValueError):
        raise Diverged("the model or the reward is not finite near the start") from None
    state, action = np.split(point, [problem.size])
    if not np.abs(drift).max() < _MOST_DRIFT or (action < problem.low).any() or (action > problem.high).any():
        raise Diverged("no action within the bounds holds the model still at a state that the reward favours")
    parts = (slopes, 0 * drift, price.hessian, 0 * price.gradient)
    repeated = [np.broadcast_to(part, (_STEPS_AT_ONCE, *part.shape)) for part in parts]
    final = None
    for _ in range(_MOST_ROUNDS):
        try:
            found = backward(Linear(*repeated[:2]), Quadratic(*repeated[2:]), final, damping=1e-12)
        except np.linalg.LinAlgError:
            break
        final, (gains, later) = found.values.at(0), found.gains[[0, -1]]
        if np.allclose(gains, later, rtol=1e-7, atol=1e-7 * np.abs(gains).max()):
            if np.abs(np.linalg.eigvals(slopes @ np.vstack([np.eye(problem.size), gains]))).max() > 1 + 1e-4:
                break
            return Plan(np.tile(np.append(state, start[problem.size :]), (2, 1)), action[None], gains[None], cost)
    raise Diverged("no gains stabilize the model. The reward must charge for every action, and for any unstable motion")
