"""The numerical parts of control and of trajectory learning, against answers found in other ways."""

from itertools import product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.optimize import least_squares as scipys_least_squares
from scipy.optimize import lsq_linear

from rlcli_plugins.control.fitting import Flight, Windows, fit
from rlcli_plugins.control.models import Regression
from rlcli_plugins.control.problem import Problem
from rlcli_plugins.control.riccati import Linear, Quadratic, backward
from rlcli_plugins.control.squares import least_squares
from rlcli_plugins.trajectories.inference import Trajectory, inferred
from rlcli_plugins.trajectories.local_models import local_parameters
from rlcli_plugins.trajectories.smoothing import smoothed
from rlcli_plugins.trajectories.warping import STRIDES, aligned

seeds = st.integers(0, 10**6).map(np.random.default_rng)
PLAIN = Regression(["obs", "action"])


def positive(random, *shape):
    root = random.normal(size=(*shape, shape[-1]))
    return root @ root.swapaxes(-1, -2) + 0.1 * np.eye(shape[-1])


@given(seeds)
@settings(max_examples=20)
def test_the_backward_pass_minimizes_the_whole_cost(random):
    dynamics = Linear(random.normal(size=(4, 3, 5)), random.normal(size=(4, 3)))
    costs = Quadratic(positive(random, 4, 5), random.normal(size=(4, 5)))
    final, start = Quadratic(positive(random, 3), random.normal(size=3)), random.normal(size=3)
    found = backward(dynamics, costs, final)

    def total(nudges):
        state, cost = start, 0
        for step, nudge in enumerate(nudges):
            joined = np.append(state, found.gains[step] @ state + found.shifts[step] + nudge)
            cost += joined @ (costs.hessian[step] @ joined / 2 + costs.gradient[step])
            state = dynamics.matrices[step] @ joined + dynamics.offsets[step]
        return cost + state @ (final.hessian @ state / 2 + final.gradient)

    nudges = random.normal(size=(4, 2))
    extra = np.einsum("ti,tij,tj", nudges, found.curvatures, nudges) / 2
    np.testing.assert_allclose(total(nudges) - total(0 * nudges), extra, rtol=1e-7)


@given(seeds)
def test_bounded_shifts_solve_the_box_problem(random):
    curvature, slope, limit = positive(random, 3) + np.eye(3), 4 * random.normal(size=3), np.ones((1, 3))
    costs = Quadratic(block_diag(1, curvature)[None], np.append(0, slope)[None])
    found = backward(Linear(np.zeros((1, 1, 4)), np.zeros((1, 1))), costs, bounds=(-limit, limit))
    root = np.linalg.cholesky(curvature)
    best = lsq_linear(root.T, -np.linalg.solve(root, slope), (-1, 1), "bvls").x
    np.testing.assert_allclose(found.shifts[0], best, atol=1e-8)


def noisy_flights(random, count, length=300):
    flights = []
    for _ in range(count):
        actions, states = np.convolve(random.normal(size=length + 9), np.ones(10) / 3, "valid"), [np.zeros(1)]
        for action in actions:
            states.append(0.97 * states[-1] + 0.1 * action)
        flights.append(Flight(np.array(states) + 0.3 * random.normal(size=(length + 1, 1)), actions[:, None]))
    return flights


def test_the_lagged_fit_sees_through_sensor_noise_and_the_one_step_fit_is_least_squares():
    flights = noisy_flights(random := np.random.default_rng(0), 1, 1500)
    one_step, lagged = (fit(PLAIN, np.zeros(3), flights, lookahead) for lookahead in (1, 30))
    ((seen, taken),) = flights
    plain = np.linalg.lstsq(PLAIN.inputs(seen[:-1].T, taken.T).T, np.diff(seen[:, 0]))[0]
    np.testing.assert_allclose(one_step, plain, atol=1e-5)
    np.testing.assert_allclose(lagged, [-0.03, 0.1, 0], atol=0.01)
    held_out = Windows.of(noisy_flights(random, 3), 30, 500)
    assert held_out.errors(PLAIN, lagged)[-1].std() < 0.7 * held_out.errors(PLAIN, one_step)[-1].std()


@given(seeds)
@settings(max_examples=20)
def test_warping_finds_the_likeliest_of_all_alignments(random):
    seen, hidden, chances = random.normal(size=(6, 2)), random.normal(size=(11, 2)), random.dirichlet([2, 2, 2])
    variances = random.uniform(0.5, 2, 2)

    def cost(times):
        return ((seen - hidden[times]) ** 2 / variances).sum() / 2 - np.log(chances[np.diff(times) - 1]).sum()

    every = [np.cumsum([0, *strides]) for strides in product(STRIDES, repeat=5) if sum(strides) == 10]
    np.testing.assert_array_equal(aligned(seen, hidden, variances, chances), min(every, key=cost))


@given(seeds)
@settings(max_examples=10)
def test_the_smoother_is_the_exact_posterior(random):
    dynamics = Linear(random.normal(size=(4, 3, 3)), random.normal(size=(4, 3)))
    (noise, spread), seen = random.uniform(0.5, 2, (2, 3)), random.normal(size=(5, 2))
    weights = random.uniform(0.5, 2, (5, 2)) * [[1], [0], [1], [1], [0]]
    steps = np.eye(12, 15, 3) - np.pad(block_diag(*dynamics.matrices), ((0, 0), (0, 3)))
    design = np.vstack([np.eye(3, 15), steps, np.kron(np.eye(5), np.eye(2, 3))])
    wanted = np.concatenate([seen[0], [0], dynamics.offsets.ravel(), seen.ravel()])
    precisions = np.concatenate([1 / spread, np.tile(1 / noise, 4), weights.ravel()])
    covariance = np.linalg.inv(design.T * precisions @ design)
    means = covariance @ (design.T * precisions) @ wanted
    squares = (steps @ means - dynamics.offsets.ravel()) ** 2 + np.diag(steps @ covariance @ steps.T)
    exact = means.reshape(5, 3), np.diag(covariance).reshape(5, 3), squares.reshape(4, 3).mean(0)
    for found, expected in zip(smoothed(dynamics, noise, seen, weights, spread), exact, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-7)


def test_a_warped_circle_is_recovered_where_averaging_shrinks_it():
    random, clock, flights = np.random.default_rng(0), np.linspace(0, 1, 81), []
    for lead in (-0.1, -0.05, 0.03, 0.05, 0.07):
        angle = 4 * np.pi * (clock + lead * np.sin(np.pi * clock))
        path = np.transpose([np.cos(angle), np.sin(angle)])
        flights.append(Flight(path + 0.05 * random.normal(size=path.shape), np.diff(path, axis=0)))
    parameters = np.hstack([np.zeros((2, 2)), np.eye(2), np.zeros((2, 1))]).ravel()
    found = inferred(Problem(PLAIN, parameters, None, 2, -np.ones(2), np.ones(2)), flights, 10)

    paths = [found.observations, np.mean([x.observations for x in flights], 0), *(x.observations for x in flights)]
    off_the_circle = np.abs(np.linalg.norm(paths, axis=2) - 1).mean(1)
    assert off_the_circle[0] < 0.6 * off_the_circle[1:].min()
    intended = np.transpose([np.cos(4 * np.pi * clock), np.sin(4 * np.pi * clock)])
    assert np.linalg.norm(paths - intended, axis=2).mean(1).argmin() == 0


def test_local_models_follow_a_gain_that_changes_along_the_trajectory():
    random, gain, flights = np.random.default_rng(0), np.repeat([1.0, 2.0], 50)[:, None], []
    for _ in range(3):
        actions = random.normal(size=(100, 1))
        flights.append(Flight(np.cumsum(np.vstack([[0], gain * actions]), 0), actions))
    trajectory = Trajectory(*flights[0], None, [np.arange(101)] * 3)
    local = local_parameters(PLAIN, fit(PLAIN, np.zeros(3), flights, 1), flights, trajectory, 1, 10)
    np.testing.assert_allclose(local[[15, 85], 1], [1, 2], atol=0.06)


@settings(max_examples=10)
@given(seeds)
def test_the_turned_least_squares_finds_scipys_answer(random):
    inputs, noise = random.normal(size=(200, 3)), random.normal(0, 0.1, 200)
    targets = np.tanh(inputs @ random.uniform(-1, 1, 3)) + noise

    def residuals(parameters):
        return np.tanh(inputs @ parameters) - targets

    theirs = scipys_least_squares(residuals, np.zeros(3), x_scale="jac", ftol=1e-4).x
    np.testing.assert_allclose(least_squares(residuals, np.zeros(3)), theirs, atol=1e-5)
