"""The statistics of Agarwal et al., "Deep RL at the Edge of the Statistical Precipice" (NeurIPS 2021).

A sample is a list with an array for each task, which holds one score for each run. Runs are resampled within their
task, and episodes never are: the episodes of one policy say nothing of how the next seed will do.
"""

from collections.abc import Callable, Sequence
from math import comb
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

Sample = Sequence[np.ndarray]
LEVEL, RESAMPLES = 0.95, 10_000
# Resamples are taken this many numbers at a time, which bounds the memory.
_NUMBERS_AT_ONCE = 2_000_000


class Estimate(NamedTuple):
    value: Any
    # None where some task has a single run.
    low: Any
    high: Any


def _estimate(statistic: Callable[..., Any], parts: Sample, resamples: int) -> Estimate:
    """`statistic` takes the parts, each with its runs along the last axis. With 0 resamples there is no interval."""
    if not resamples or min(part.shape[-1] for part in parts) < 2:
        return Estimate(statistic(*parts), None, None)
    batch = max(_NUMBERS_AT_ONCE // sum(part.size for part in parts), 1)
    drawn = {"n_resamples": resamples, "batch": batch, "rng": np.random.default_rng(0), "confidence_level": LEVEL}
    result = stats.bootstrap(parts, lambda *x, axis: statistic(*x), axis=-1, method="percentile", **drawn)
    return Estimate(statistic(*parts), *result.confidence_interval)


def interquartile_mean(sample: Sample, resamples: int = RESAMPLES) -> Estimate:
    """Of all the runs together. An array may have further axes in front, such as a curve's points."""
    return _estimate(lambda *tasks: stats.trim_mean(np.concatenate(tasks, -1), 0.25, axis=-1), sample, resamples)


def improvement(first: Sample, second: Sample, resamples: int = 2000) -> Estimate:
    """The probability that a run of the first beats a run of the second on the same task. A tie counts half."""

    def chance(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        count, ranks = ours.shape[-1], stats.rankdata(np.concatenate([ours, theirs], -1), axis=-1)
        return (ranks[..., :count].mean(-1) - (count + 1) / 2) / theirs.shape[-1]

    def over_tasks(*parts: np.ndarray) -> np.ndarray:
        return np.mean(list(map(chance, parts[: len(first)], parts[len(first) :])), axis=0)

    return _estimate(over_tasks, [*first, *second], resamples)


def profile(sample: Sample, thresholds: np.ndarray, resamples: int = 2000) -> Estimate:
    """The share of runs above each threshold. Each task counts the same."""
    above = [task > thresholds[:, None] for task in sample]
    return _estimate(lambda *tasks: np.mean([task.mean(-1) for task in tasks], axis=0), above, resamples)


def least_p_value(first: int, second: int) -> float:
    """That which `p_value` can give for so many runs."""
    return min(2 / comb(first + second, first), 1)


def p_value(first: Sequence[float], second: Sequence[float]) -> float:
    """A two-sided permutation test of the means. It does not take the scores to be normal, as they seldom are."""
    if min(len(first), len(second)) < 2:
        (one,), others = sorted((first, second), key=len)
        ranks = [1 + sum(side(other, one) for other in others) for side in (np.less_equal, np.greater_equal)]
        return min(2 * int(min(ranks)) / (len(others) + 1), 1)

    def difference(ours: np.ndarray, theirs: np.ndarray, axis: int) -> np.ndarray:
        return ours.mean(axis) - theirs.mean(axis)

    test = stats.permutation_test((first, second), difference, n_resamples=99_999, batch=2000, rng=0)
    return float(test.pvalue)
