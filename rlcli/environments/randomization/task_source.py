"""Reads a task's own source, to learn what depends on an attribute without stepping what may be a real robot."""

import ast
import inspect
import sys
import textwrap
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import lru_cache, partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlcli.errors import SettingError

_PURE = {"np", "numpy", "math", "abs", "float", "int", "len", "max", "min", "round", "sum"}
_NOT_DYNAMICS = ("__init__", "render", "draw")


class Derived(NamedTuple):
    name: str
    compute: Callable[[], Any]


def is_numeric(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(entry, float | int) and not isinstance(entry, bool) for entry in value)
    return isinstance(value, int | float | np.number | np.ndarray) and np.asarray(value).dtype.kind in "fiu"


def _own_classes(kind: type) -> list[type]:
    return [base for base in reversed(kind.__mro__) if base not in gym.Env.__mro__]


@lru_cache(64)
def _source_of(thing: Any) -> ast.Module | None:
    try:
        return ast.parse(textwrap.dedent(inspect.getsource(thing)))
    except (OSError, TypeError, SyntaxError):
        return None


def _attribute(node: ast.AST) -> str | None:
    is_own = isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "self"
    return node.attr if is_own else None  # type: ignore[attr-defined]


def _assignments(tree: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    statements = [node for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.AnnAssign) and node.value]
    for node in sorted(statements, key=lambda node: node.lineno):
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                yield from zip(target.elts, node.value.elts, strict=False)
            elif node.value:
                yield target, node.value


class _Substitute(ast.NodeTransformer):
    def __init__(self, locals_: dict[str, ast.expr]) -> None:
        self.locals = locals_

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.locals.get(node.id, node)


def _stored_local(value: ast.expr) -> str | None:
    """The name in `mass`, or in `float(mass)`."""
    if isinstance(value, ast.Call) and len(value.args) == 1 and getattr(value.func, "id", "") in ("float", "int"):
        value = value.args[0]
    return value.id if isinstance(value, ast.Name) else None


@lru_cache(64)
def _formulas(kind: Any) -> list[tuple[str, ast.expr, dict[str, Any]]]:
    """What the constructors assign to each attribute, in terms of other attributes, with the module's names."""
    found = []
    for base in _own_classes(kind):
        constructor = vars(base).get("__init__")
        pairs = list(_assignments(tree)) if (tree := _source_of(constructor)) else []
        kept = {name: target for target, value in pairs[::-1] if _attribute(target) and (name := _stored_local(value))}
        locals_ = {name: ast.parse(ast.unparse(target), mode="eval").body for name, target in kept.items()}
        for target, value in pairs:
            formula = _Substitute(locals_).visit(deepcopy(value))
            if isinstance(target, ast.Name) and target.id in kept:
                target = kept[target.id]
            if isinstance(target, ast.Name):
                locals_[target.id] = formula
            elif name := _attribute(target):
                found.append((name, formula, vars(sys.modules[base.__module__])))
    return found


def _is_arithmetic(formula: ast.expr) -> bool:
    callees = [ast.unparse(node.func).split(".") for node in ast.walk(formula) if isinstance(node, ast.Call)]
    return all(path[0] in _PURE and "random" not in path for path in callees)


def derived_from(task: Any, varied: set[str]) -> list[Derived]:
    """The numbers that the constructor computed from these, as CartPole's `total_mass`, in its order."""
    changing, found = set(varied), []
    for name, formula, names in _formulas(task.__class__):
        sources = changing & {_attribute(node) for node in ast.walk(formula)} - {name}
        if name in varied or not sources or not is_numeric(getattr(task, name, None)):
            continue
        code = compile(ast.fix_missing_locations(ast.Expression(formula)), "<constructor>", "eval")
        compute = partial(eval, code, names | {"self": task})
        try:
            again = compute() if _is_arithmetic(formula) else None
        except (NameError, AttributeError):
            again = None
        if again is None:
            cause = f"{name} is computed once from {min(sources)}, and would go stale"
            raise SettingError("names", f"{cause}. Make it a property, or give it an earlier entry of its own.")
        # If they differ, something later has set it.
        if np.array_equal(again, getattr(task, name)):
            changing.add(name)
            found.append(Derived(name, compute))
    return found


def obstacle(kind: type, names: list[str]) -> str | None:
    """Why the first of these attributes, from which the others are derived, would not reach the dynamics."""
    modules = [_source_of(sys.modules[base.__module__]) for base in _own_classes(kind)]
    if None in modules or isinstance(getattr(kind, names[0], None), property):
        return None
    for method in ("reset", "reset_model"):
        for tree in filter(None, (_source_of(vars(base).get(method)) for base in _own_classes(kind))):
            for target, value in _assignments(tree):
                if _attribute(target) == names[0] and names[0] not in map(_attribute, ast.walk(value)):
                    return f"the task's {method} sets it."
    pending: list[Any] = list(modules)
    while pending:
        node = pending.pop()
        is_read = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load) and node.attr in names
        if is_read or (isinstance(node, ast.Constant) and node.value in names):
            return None
        if not (isinstance(node, ast.FunctionDef) and node.name in _NOT_DYNAMICS):
            pending += ast.iter_child_nodes(node)
    return "the task reads it only as it is built or drawn. Set it under `environment.kwargs`."
