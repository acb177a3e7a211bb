"""Arithmetic that gives the same bits for one copy's numbers as for arrays, and is quick on both."""

from typing import Any

import numpy as np

# A number for one copy, or an array with an entry for each copy.
Value = Any


def choose(condition: Value, if_true: Value, if_false: Value) -> Value:
    if type(condition) is np.ndarray:
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false


def larger(first: Value, second: Value) -> Value:
    return choose(first < second, second, first)


def within(value: Value, limit: Value) -> Value:
    return choose(value > limit, limit, larger(value, -limit))
