"""Reads the Python that RL Zoo's files hold as text, without running it."""

import ast
from typing import Any


def literal(written: Any) -> Any:
    """Takes constants, lists, dicts and `dict(...)`. A class stands as its bare name. Raises ValueError."""
    if not isinstance(written, str):
        return written
    try:
        return _value(ast.parse(written.strip(), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError, TypeError):
        raise ValueError("cannot be read as plain data.") from None


def _value(tree: ast.expr | None) -> Any:
    match tree:
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords) if all(each.arg for each in keywords):
            return {each.arg: _value(each.value) for each in keywords}
        case ast.Dict(keys=keys, values=values):
            return {_value(key): _value(value) for key, value in zip(keys, values, strict=True)}
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return list(map(_value, items))
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Constant(value=None | bool() | int() | float() | str() as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
    raise ValueError(f"`{ast.unparse(tree) if tree else '**'}` is code, and not plain data.")
