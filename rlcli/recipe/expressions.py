"""Arithmetic over named arrays. It is written for one step and computed for many, which lie along the last axis."""

import ast
import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial, reduce
from math import prod
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator

from rlcli.errors import suggest
from rlcli.recipe.fields import Text

LONGEST = 2000
Values = Mapping[str, Any]
Node = Callable[[Values], Any]


def _over_entries(reduction: Callable[..., Any], value: Any) -> Any:
    return reduction(value, axis=tuple(range(np.ndim(value) - 1)))


def _total(value: Any) -> Any:
    # In a fixed order: NumPy's sum adds up one step's entries in another order than those of several steps.
    rows = value if value.ndim == 2 else value.reshape(-1, *value.shape[-1:] or (1,))
    return np.add.accumulate(rows)[-1] if len(rows) else np.zeros(rows.shape[1])


def _extreme(kind: np.ufunc, *values: Any) -> Any:
    return _over_entries(kind.reduce, *values) if len(values) == 1 else reduce(kind, values)


def _as_number(test: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values: test(*values).astype(np.float64)


# Each with its number of arguments, or None for any.
FUNCTIONS: dict[str, tuple[Callable[..., Any], int | None]] = {
    **{name: (getattr(np, name), 1) for name in ("abs", "sqrt", "square", "exp", "log", "sign", "floor")},
    **{name: (getattr(np, name), 1) for name in ("sin", "cos", "tan", "asin", "acos", "atan", "tanh")},
    "atan2": (np.atan2, 2),
    "clip": (np.clip, 3),
    "where": (np.where, 3),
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
_TESTS: dict[type, Any] = {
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
_OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power},
    **{ast.Mod: np.mod, ast.FloorDiv: np.floor_divide, ast.USub: np.negative, ast.UAdd: np.positive},
    **{kind: _as_number(test) for kind, test in _TESTS.items()},
}


def _applied(function: Callable[..., Any], *operands: ast.expr) -> Node:
    # An operator's result is an array of floats already.
    nodes = [
        _node(x) if isinstance(x, ast.BinOp | ast.UnaryOp | ast.Constant) else _as_array(_node(x)) for x in operands
    ]
    match nodes:
        case [only]:
            return lambda values: function(only(values))
        case [left, right]:
            return lambda values: function(left(values), right(values))
    return lambda values: function(*[node(values) for node in nodes])


def _as_array(node: Node) -> Node:
    return lambda values: _array(node(values))


def _array(value: Any) -> Any:
    if type(value) is np.ndarray and value.dtype == np.float64:
        return value
    if isinstance(value, Mapping):
        raise ValueError(f"a Dict observation needs a key, as in obs[{next(iter(value))!r}].")
    return np.asarray(value, np.float64)


def _named(name: str, values: Values) -> Any:
    if name not in values:
        raise ValueError(f"there is no {name} here.{suggest(name, values)}")
    return values[name]


def _indexed(whole: Node, index: Any, text: str, values: Values) -> Any:
    value = whole(values)
    if isinstance(value, Mapping) and isinstance(index[0], str) and len(index) == 1:
        return _named(index[0], value)
    try:
        return (value if isinstance(value, np.ndarray) else _array(value))[(*index, slice(None))]
    except (IndexError, TypeError):
        shape = np.shape(value)[:-1]
        raise ValueError(f"{text} does not fit " + (f"the shape {shape}." if shape else "a single number.")) from None


def _index(tree: ast.expr) -> Any:
    if isinstance(tree, ast.Slice):
        return slice(*(part and _index(part) for part in (tree.lower, tree.upper, tree.step)))
    match tree:
        case ast.Constant(value=int() | str() as value) if not isinstance(value, bool):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() as count)):
            return -count
    raise ValueError(f"an index is a whole number, a slice or a key, not {ast.unparse(tree)}.")


def reading_key(function: str, part: str) -> str:
    return f"{function}({part!r})"


def _parts_named(function: str, arguments: list[ast.expr]) -> list[str]:
    parts = [part.value for part in arguments if isinstance(part, ast.Constant) and isinstance(part.value, str)]
    if not parts or len(parts) < len(arguments):
        raise ValueError(f"{function} takes names in quotes, as in {function}('trunk').")
    return parts


def _node(tree: ast.expr) -> Node:
    match tree:
        case ast.Constant(value=int() | float() as number):
            constant = np.array(number, np.float64)
            return lambda _: constant
        case ast.Name(id="pi"):
            return _node(ast.Constant(np.pi))
        case ast.Name(id=name):
            return partial(_named, name)
        case ast.BinOp(op=ast.BitXor()):
            raise ValueError("write a power as **, not ^.")
        case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
            return _applied(_OPERATORS[type(operator)], left, right)
        case ast.UnaryOp(op=operator, operand=operand) if type(operator) in _OPERATORS:
            return _applied(_OPERATORS[type(operator)], operand)
        case ast.BoolOp(op=operator, values=operands):
            return _applied(lambda *parts: reduce(_OPERATORS[type(operator)], parts), *operands)
        case ast.Compare(left=left, ops=tests, comparators=rest) if all(type(test) in _TESTS for test in tests):
            steps = [_OPERATORS[type(test)] for test in tests]
            return _applied(
                lambda *x: reduce(np.multiply, (f(*x[i : i + 2]) for i, f in enumerate(steps))), left, *rest
            )
        case ast.IfExp(test=test, body=body, orelse=otherwise):
            return _applied(np.where, test, body, otherwise)
        case ast.List(elts=[_, *_] as entries):
            return _applied(lambda *parts: np.stack(np.broadcast_arrays(*map(np.atleast_1d, parts))), *entries)
        case ast.Subscript(value=whole, slice=index):
            parts = tuple(map(_index, index.elts if isinstance(index, ast.Tuple) else [index]))
            return partial(_indexed, _node(whole), parts, ast.unparse(tree))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in READINGS:
            nodes = [partial(_named, reading_key(name, part)) for part in _parts_named(name, arguments)]
            return nodes[0] if len(nodes) == 1 else lambda values: np.array([node(values) for node in nodes])
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            if name not in FUNCTIONS:
                hint = suggest(name, [*FUNCTIONS, *READINGS]) or suggest(name, FUNCTIONS)
                raise ValueError(f"there is no function called {name}.{hint}")
            function, count = FUNCTIONS[name]
            if not arguments or len(arguments) != (count or len(arguments)):
                raise ValueError(f"{name} takes {count or 'at least 1'} argument{'s' * ((count or 1) > 1)}.")
            return _applied(function, *arguments)
    raise ValueError(f"`{ast.unparse(tree)}` is not arithmetic. Write functions bare, as in abs(obs[0]).")


def _tree(text: str) -> ast.expr:
    return ast.parse(" ".join(text.split()), mode="eval").body


def names_in(text: str) -> set[str]:
    return {node.id for node in ast.walk(_tree(text)) if isinstance(node, ast.Name)}


def explained(error: ValueError) -> str:
    """What computing an expression raised, with NumPy's words for arrays that do not fit put plainly."""
    if "broadcast" not in str(error) and "inhomogeneous" not in str(error):
        return str(error)
    sizes = list(dict.fromkeys(re.findall(r"\((\d+),\s?\d", str(error))))
    return "joins arrays of different sizes" + (f": {' and '.join(sizes)}." if len(sizes) > 1 else ".")


def readings_in(text: str) -> list[tuple[str, str]]:
    """Each function of READINGS that a valid expression calls, with each name that it is given."""
    calls = [(getattr(node.func, "id", ""), node.args) for node in ast.walk(_tree(text)) if isinstance(node, ast.Call)]
    return [(name, part) for name, arguments in calls if name in READINGS for part in _parts_named(name, arguments)]


@lru_cache(1024)
def _parsed(text: str) -> Node:
    if len(text) > LONGEST:
        raise ValueError(f"is longer than the limit of {LONGEST:,} characters.")
    try:
        return _node(_tree(text))
    except SyntaxError as error:
        raise ValueError(f"cannot be read: {error.msg}.") from None
    except (RecursionError, MemoryError, OverflowError):
        raise ValueError("is nested too deeply, or holds too large a number.") from None


def compute_entries(text: str, values: Values) -> np.ndarray:
    """A row for each entry, and a column for each step, or one for all. The caller silences NumPy's warnings."""
    result = _array(_parsed(text)(values))
    return result.reshape(-1, *result.shape[-1:] or (1,))


def compute(text: str, values: Values, count: int) -> np.ndarray:
    """One number for each of `count` steps. Raises ValueError with a message for the user."""
    with np.errstate(all="ignore"):
        result = _array(_parsed(text)(values))
    if result.shape[:-1] not in ((), (1,)):
        raise ValueError(f"gives the shape {result.shape[:-1]}, where one number is needed. Use sum, norm or an index.")
    return np.full(count, result.reshape(-1))


Expression = Annotated[Text, AfterValidator(lambda text: _parsed(text) and text)]
