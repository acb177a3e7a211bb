"""Arithmetic over named arrays. It is written for one step and computed for many, which lie along the last axis."""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial, reduce
from operator import call, itemgetter
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator

from rlcli.errors import suggest
from rlcli.recipe.arithmetic import FLOAT, OPERATORS, READINGS, TESTS, function_called
from rlcli.recipe.fields import Text

LONGEST = 2000
Values = Mapping[str, Any]


def _array(value: Any) -> Any:
    if type(value) is np.ndarray and value.dtype is FLOAT:
        return value
    if isinstance(value, Mapping):
        raise ValueError(f"a Dict observation needs a key, as in obs[{next(iter(value))!r}].")
    return np.asarray(value, np.float64)


def _named(name: str, values: Values) -> Any:
    if name not in values:
        raise ValueError(f"there is no {name} here.{suggest(name, values)}")
    return values[name]


def _indexed(index: Any, text: str, value: Any) -> Any:
    """`index` ends with the slice that keeps the steps."""
    if isinstance(index[0], str) and isinstance(value, Mapping) and len(index) == 2:
        return _named(index[0], value)
    try:
        return (value if isinstance(value, np.ndarray) else _array(value))[index]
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


def _chained(tests: list[Callable[..., Any]], *operands: Any) -> Any:
    return reduce(np.multiply, map(call, tests, operands, operands[1:]))


class Program:
    """Several expressions as one list of steps, in which a part that they share is computed once."""

    def __init__(self, texts: Sequence[str]) -> None:
        """Raises ValueError with a message for the user."""
        # The first slot holds the values, and each other a constant or a step's result.
        self._slots: list[Any] = [None]
        self._steps: list[tuple[int, Callable[..., Any], Callable[..., Any]]] = []
        self._known: dict[str, int] = {}
        self._results = list(map(self._whole, texts))

    def __call__(self, values: Values) -> list[np.ndarray]:
        """For each expression: its entries, if it has several, and then the steps. The caller silences NumPy."""
        slots = self._slots.copy()
        slots[0] = values
        for slot, function, operands in self._steps:
            slots[slot] = function(*operands(slots))
        return [slots[slot] for slot in self._results]

    def _whole(self, text: str) -> int:
        if len(text) > LONGEST:
            raise ValueError(f"is longer than the limit of {LONGEST:,} characters.")
        try:
            return self._numbers(_tree(text))
        except SyntaxError as error:
            raise ValueError(f"cannot be read: {error.msg}.") from None
        except (RecursionError, MemoryError, OverflowError):
            raise ValueError("is nested too deeply, or holds too large a number.") from None

    def _once(self, key: str, make: Callable[[], int]) -> int:
        if key not in self._known:
            self._known[key] = make()
        return self._known[key]

    def _step(self, function: Callable[..., Any], *slots: int) -> int:
        operands = itemgetter(*slots) if len(slots) > 1 else itemgetter(slice(slots[0], slots[0] + 1))
        self._steps.append((len(self._slots), function, operands))
        return self._constant(None)

    def _constant(self, value: Any) -> int:
        self._slots.append(value)
        return len(self._slots) - 1

    def _named(self, name: str) -> int:
        return self._once(name, lambda: self._step(partial(_named, name), 0))

    def _numbers(self, tree: ast.expr) -> int:
        """The slot of its value as an array of floats, which an operator's is already."""
        slot = self._value(tree)
        if isinstance(tree, ast.BinOp | ast.UnaryOp | ast.Constant | ast.Compare | ast.BoolOp):
            return slot
        return self._once(str(slot), lambda: self._step(_array, slot))

    def _applied(self, function: Callable[..., Any], *operands: ast.expr) -> int:
        return self._step(function, *map(self._numbers, operands))

    def _value(self, tree: ast.expr) -> int:
        return self._once(ast.dump(tree), lambda: self._added(tree))

    def _added(self, tree: ast.expr) -> int:
        match tree:
            case ast.Constant(value=int() | float() as number):
                return self._constant(np.array(number, np.float64))
            case ast.Name(id="pi"):
                return self._constant(np.array(np.pi))
            case ast.Name(id=name):
                return self._named(name)
            case ast.BinOp(op=ast.BitXor()):
                raise ValueError("write a power as **, not ^.")
            case ast.BinOp(left=left, op=ast.Pow(), right=ast.Constant(value=2)):
                return self._applied(np.square, left)
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in OPERATORS:
                return self._applied(OPERATORS[type(operator)], left, right)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                return self._constant(np.array(-float(number)))
            case ast.UnaryOp(op=operator, operand=operand) if type(operator) in OPERATORS:
                return self._applied(OPERATORS[type(operator)], operand)
            case ast.BoolOp(op=operator, values=operands):
                return self._applied(lambda *parts: reduce(OPERATORS[type(operator)], parts), *operands)
            case ast.Compare(left=left, ops=tests, comparators=rest) if all(type(x) in TESTS for x in tests):
                first, *more = steps = [OPERATORS[type(test)] for test in tests]
                return self._applied(partial(_chained, steps) if more else first, left, *rest)
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return self._applied(np.where, test, body, otherwise)
            case ast.List(elts=[_, *_] as entries):
                return self._applied(lambda *x: np.stack(np.broadcast_arrays(*map(np.atleast_1d, x))), *entries)
            case ast.Subscript(value=whole, slice=index):
                parts = tuple(map(_index, index.elts if isinstance(index, ast.Tuple) else [index]))
                return self._step(partial(_indexed, (*parts, slice(None)), ast.unparse(tree)), self._value(whole))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in READINGS:
                slots = [self._named(reading_key(name, part)) for part in _parts_named(name, arguments)]
                return slots[0] if len(slots) == 1 else self._step(lambda *parts: np.array(parts), *slots)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return self._applied(function_called(name, len(arguments)), *arguments)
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
def program(*texts: str) -> Program:
    return Program(texts)


def compute_entries(text: str, values: Values) -> np.ndarray:
    """A row for each entry, and a column for each step, or one for all. The caller silences NumPy's warnings."""
    result = program(text)(values)[0]
    return result.reshape(-1, *result.shape[-1:] or (1,))


def compute(text: str, values: Values, count: int) -> np.ndarray:
    """One number for each of `count` steps. Raises ValueError with a message for the user."""
    with np.errstate(all="ignore"):
        result = program(text)(values)[0]
    if result.shape[:-1] not in ((), (1,)):
        raise ValueError(f"gives the shape {result.shape[:-1]}, where one number is needed. Use sum, norm or an index.")
    return np.full(count, result.reshape(-1))


Expression = Annotated[Text, AfterValidator(lambda text: program(text) and text)]
