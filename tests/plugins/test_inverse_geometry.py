import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from rlcli.recipe.expressions import compute_entries
from rlcli_plugins.inverse.geometry import counted, distances, nearest_mixture, unit_weights

SEEDS, SIZES = st.integers(0, 10**6), st.integers(1, 8)


def widest_margin(gaps, only_shortfalls):
    """The paper's own program: the largest t with w·gap ≥ t for each policy, and ‖w‖ ≤ 1."""
    size = gaps.shape[1]
    limits = {"type": "ineq", "fun": lambda x: np.append(gaps @ x[1:] - x[0], 1 - x[1:] @ x[1:])}
    bounds = [(None, None), *[(0 if only_shortfalls else -1, 1)] * size]
    return minimize(lambda x: -x[0], np.full(size + 1, 0.1), bounds=bounds, constraints=limits, tol=1e-12).x[0]


@given(SEEDS, SIZES, SIZES, st.booleans())
def test_the_nearest_mixture_gives_the_widest_margin(seed, count, size, only_shortfalls):
    gaps = np.random.default_rng(seed).normal(0.5, 1, (count, size))
    shares = nearest_mixture(gaps, only_shortfalls)
    assert shares.min() >= 0 and shares.sum() == pytest.approx(1)
    margin = distances(shares @ gaps, only_shortfalls)
    assert margin == pytest.approx(widest_margin(gaps, only_shortfalls), abs=1e-4)
    if margin > 1e-2:
        weights = unit_weights(counted(shares @ gaps, only_shortfalls), None)
        assert (gaps @ weights).min() == pytest.approx(margin, abs=1e-4)


@pytest.mark.parametrize("only_shortfalls", [False, True])
@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_neither_the_unit_nor_a_crashed_policy_disturbs_the_mixture(unit, only_shortfalls):
    gaps = unit * np.array([[1e9, 1e7], [1, 0], [0, 2]])
    assert nearest_mixture(gaps, only_shortfalls) == pytest.approx([0, 0.8, 0.2], abs=1e-6)


def test_a_surplus_counts_only_without_a_least_weight():
    gaps = np.array([[-9.0, 1], [0, 2]])
    assert nearest_mixture(gaps, True) == pytest.approx([1, 0])
    assert nearest_mixture(gaps, False) == pytest.approx([2 / 82, 80 / 82], abs=1e-6)


def test_bounded_weights_stay_a_unit_vector():
    assert unit_weights(np.array([0, 0.1, 30, 40]), 0.5**0.5 * 0.6) == pytest.approx([0.18**0.5] * 2 + [0.48, 0.64])


def test_one_hot_rounds_down_and_gives_zeros_out_of_range():
    found = compute_entries("one_hot(obs, 3)", {"obs": np.array([0, 1.9, 2, 3, -0.1, np.nan])})
    assert found[:, :5].T.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0]]
    assert np.isnan(found[:, 5]).all()
