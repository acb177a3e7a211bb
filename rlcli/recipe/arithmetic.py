"""The functions and operators that an expression may use. The last axis of each array is the steps."""

import ast
from collections.abc import Callable
from functools import partial, reduce
from math import prod
from typing import Any

import numpy as np

from rlcli.errors import suggest

_MOST_CHOICES = 20_000
FLOAT = np.dtype(np.float64)


def _over_entries(reduction: Callable[..., Any], value: Any) -> Any:
    return reduction(value, axis=tuple(range(np.ndim(value) - 1)))


def _total(value: Any) -> Any:
    # In a fixed order: NumPy's sum adds up one step's entries in another order than those of several steps.
    rows = value if value.ndim == 2 else value.reshape(-1, *value.shape[-1:] or (1,))
    return np.add.accumulate(rows)[-1] if len(rows) else np.zeros(rows.shape[1])


def _extreme(kind: np.ufunc, *values: Any) -> Any:
    return _over_entries(kind.reduce, *values) if len(values) == 1 else reduce(kind, values)


def _as_number(test: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values: test(*values).astype(FLOAT)


def _one_hot(index: Any, count: Any) -> Any:
    if count.ndim or not 1 <= count <= _MOST_CHOICES or count % 1:
        raise ValueError(f"one_hot's count is a whole number from 1 to {_MOST_CHOICES:,}, as in one_hot(obs, 16).")
    if index.shape[:-1] not in ((), (1,)):
        raise ValueError(f"one_hot's index is one number, and here has the shape {index.shape[:-1]}.")
    # The product keeps a NaN, which would otherwise pass for an index out of range.
    return (np.floor(index) == np.arange(count)[:, None]) + 0 * index


# Each with its number of arguments, or None for any.
FUNCTIONS: dict[str, tuple[Callable[..., Any], int | None]] = {
    **{name: (getattr(np, name), 1) for name in ("abs", "sqrt", "square", "exp", "log", "sign", "floor")},
    **{name: (getattr(np, name), 1) for name in ("sin", "cos", "tan", "asin", "acos", "atan", "tanh")},
    "atan2": (np.atan2, 2),
    "clip": (np.clip, 3),
    "where": (np.where, 3),
    "one_hot": (_one_hot, 2),
    "sum": (_total, 1),
    "mean": (lambda value: _total(value) / prod(np.shape(value)[:-1]), 1),
    "norm": (lambda value: np.sqrt(_total(value * value)), 1),
    "min": (partial(_extreme, np.minimum), None),
    "max": (partial(_extreme, np.maximum), None),
}
# What a task that is declared on a model can read of it, by the names of its parts.
READINGS = (
    *("body_position", "body_orientation", "body_velocity", "body_angular_velocity", "world_velocity", "gravity"),
    *("site_position", "geom_position", "joint_position", "joint_velocity", "contact", "contact_force", "air_time"),
    "sensor",
)
TESTS: dict[type, Any] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Not: np.logical_not,
}
OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power},
    **{ast.Mod: np.mod, ast.FloorDiv: np.floor_divide, ast.USub: np.negative, ast.UAdd: np.positive},
    **{kind: _as_number(test) for kind, test in TESTS.items()},
}


def function_called(name: str, given: int) -> Callable[..., Any]:
    if name not in FUNCTIONS:
        hint = suggest(name, [*FUNCTIONS, *READINGS]) or suggest(name, FUNCTIONS)
        raise ValueError(f"there is no function called {name}.{hint}")
    function, count = FUNCTIONS[name]
    if not given or given != (count or given):
        raise ValueError(f"{name} takes {count or 'at least 1'} argument{'s' * ((count or 1) > 1)}.")
    return function
