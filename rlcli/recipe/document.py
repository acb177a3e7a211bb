"""Plain YAML data that remembers which file and line wrote each key."""

from collections.abc import Sequence
from typing import Any

from rlcli.errors import Problem

KeyPath = Sequence[str | int]
SCHEDULES = {"linear", "exponential", "cosine", "piecewise"}


class Document(dict[Any, Any]):
    def __init__(self, place: str = "") -> None:
        super().__init__()
        self.place = place
        self.places: dict[Any, str] = {}

    def put(self, key: Any, value: Any, place: str) -> None:
        self[key] = value
        self.places[key] = place

    def only(self, *keys: str) -> "Document":
        return self.without(*(key for key in self if key not in keys))

    def without(self, *keys: str) -> "Document":
        rest = Document(self.place)
        for key, value in self.items():
            if key not in keys:
                rest.put(key, value, self.places[key])
        return rest

    def problem(self, path: KeyPath, message: str) -> Problem:
        """A problem placed at the deepest part of `path` that the user wrote."""
        place = self.place
        node: Any = self
        for key in path:
            if isinstance(node, Document) and key in node:
                place, node = node.places[key], node[key]
            elif isinstance(node, list) and isinstance(key, int) and key < len(node):
                node = node[key]
                place = node.place if isinstance(node, Document) else place
            else:
                break
        dotted = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)
        return Problem(message, dotted.removeprefix("."), place)


def as_document(value: Any, place: str) -> Any:
    """Copies Python data, attributing all of it to one place."""
    if isinstance(value, dict):
        document = Document(place)
        for key, item in value.items():
            document.put(key, as_document(item, place), place)
        return document
    if isinstance(value, list | tuple):
        return [as_document(item, place) for item in value]
    return value


def flattened(value: Any, prefix: str = "") -> dict[str, Any]:
    """By dotted key, as `--set` takes them. Stages are under their names. A list or a schedule is one value."""
    if prefix == "stages." and isinstance(value, list) and all(isinstance(stage, dict) for stage in value):
        value = {stage.get("name", index): stage for index, stage in enumerate(value)}
    if not isinstance(value, dict) or value.keys() <= SCHEDULES:
        return {prefix.removesuffix("."): value}
    return {key: leaf for name, item in value.items() for key, leaf in flattened(item, f"{prefix}{name}.").items()}
