from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rlcli.experiments.reproduction import compare
from rlcli.experiments.statistics import improvement, interquartile_mean, p_value, profile

SCORES = st.lists(st.integers(-5, 5).map(float), min_size=1, max_size=5).map(np.array)


def test_the_interquartile_mean_drops_a_quarter_at_each_end_of_all_the_tasks_together():
    assert interquartile_mean([np.array([1000.0, 2, 3, 4]), np.array([-1000.0, 1, 6, 7])]).value == (2 + 3 + 4 + 6) / 4


def test_runs_are_resampled_within_their_task():
    assert interquartile_mean([np.zeros(4), np.ones(4)]) == (0.5, 0.5, 0.5)


def test_one_run_gives_no_interval():
    assert interquartile_mean([np.array([3.0]), np.array([1.0, 2.0])]) == (2, None, None)


def test_an_interval_is_as_wide_as_the_spread_between_runs_makes_it():
    """For normal scores, the interquartile mean has 1.2 times the variance of the mean."""
    estimate = interquartile_mean([np.random.default_rng(0).normal(size=1000)], 2000)
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * np.sqrt(1.195 / 1000), rel=0.1)


@given(SCORES, SCORES, SCORES, SCORES)
def test_improvement_counts_the_pairs_of_each_task(a, b, c, d):
    def counted(ours, theirs):
        return np.mean([(x > y) + (x == y) / 2 for x, y in product(ours, theirs)])

    assert improvement([a, c], [b, d], 0).value == pytest.approx((counted(a, b) + counted(c, d)) / 2)


def test_a_profile_weighs_each_task_the_same():
    found = profile([np.array([0.0, 1.0]), np.array([1.0, 1.0, 1.0, 3.0])], np.array([-1, 0, 1, 3]))
    assert found.value.tolist() == [1, 0.75, 0.125, 0]
    assert (found.low <= found.value).all() and (found.value <= found.high).all()


@settings(max_examples=15)
@given(st.lists(st.integers(0, 3).map(float), min_size=8, max_size=9), st.sampled_from([1, 4]))
def test_of_all_the_ways_to_split_the_same_runs_at_most_a_twentieth_are_different(scores, count):
    splits = list(combinations(range(len(scores)), count))
    extremes = sorted(splits, key=lambda split: -abs(np.mean([scores[n] for n in split]) - np.mean(scores)))[:12]
    verdicts = [
        compare("", [scores[n] for n in split], [x for n, x in enumerate(scores) if n not in split], 0, 0.05).verdict
        for split in extremes
    ]
    assert verdicts.count("different") <= len(splits) / 20


def test_the_verdicts():
    low, high = [1.0, 2, 3, 4], [11.0, 12, 13, 14]
    assert p_value(low, high) == pytest.approx(2 / 70)
    assert p_value([100.0], list(range(39))) == pytest.approx(0.05)
    assert compare("", low, low, 4, 0.05).verdict == "identical"
    assert compare("", low, low, 3, 0.05).verdict == "consistent"
    assert compare("", low, high, 0, 0.05).verdict == "different"
    assert compare("", low[:3], high[:3], 0, 0.05).verdict == "inconclusive"
