"""Stores a task's model or script as plain data, and builds it again."""

import re
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

from pydantic import TypeAdapter, ValidationError

from rlcli.errors import suggest
from rlcli.recipe.fields import explain
from rlcli.trust import Imports

CLASS = "class"
_OURS = re.compile(r"(rlcli\.tasks|rlcli_plugins)(\.[a-z]\w*)+")


def as_data(offer: Any) -> dict[str, Any]:
    """Raises ValueError with a message for the user."""
    kind = type(offer)
    if not is_dataclass(kind):
        raise ValueError(f"{kind.__name__} must be a dataclass, so that it can be saved with a policy.")
    return {CLASS: f"{kind.__module__}:{kind.__name__}"} | TypeAdapter(kind).dump_python(offer, mode="json")


def _find(dotted: str, base: type, imports: Imports) -> Any:
    module, _, name = dotted.replace(":", ".").rpartition(".")
    try:
        found = getattr(import_module(module), name) if _OURS.fullmatch(module) else imports.find_class(dotted, base)
    except LookupError as missing:
        raise ValueError(str(missing)) from None
    except (ImportError, AttributeError):
        found = None
    if not (isinstance(found, type) and issubclass(found, base) and is_dataclass(found)):
        raise ValueError(f"{dotted} must be a dataclass and a {base.__name__}, from a module under `imports`.")
    return found


def from_data(data: dict[str, Any], base: type, imports: Imports) -> Any:
    """Raises ValueError with a message for the user."""
    kind, values = _find(str(data[CLASS]), base, imports), {key: x for key, x in data.items() if key != CLASS}
    names = [field.name for field in fields(kind)]
    for key in values.keys() - {*names}:
        raise ValueError(f"{kind.__name__} has no setting called {key}.{suggest(key, names)}")
    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        detail = error.errors()[0]
        raise ValueError(" ".join([*map(str, detail["loc"][:1]), explain(detail)])) from None
