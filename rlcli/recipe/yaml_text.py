"""Reads and writes YAML 1.2 as data only, within limits."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.scalarstring import SingleQuotedScalarString

from rlcli.errors import InputError, Problem
from rlcli.recipe.document import Document

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 50_000

# YAML 1.2 reads `no` as text, which Python takes for true. Nobody means that.
_WORDS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_SYNTAX_HINTS = {
    "```": "Remove the ``` lines.",
    "\xa0": "The file has no-break spaces, as text copied from a page often does. Replace them with plain ones.",
    "\t": "Indent with spaces, not tabs.",
    "": "Check indents, colons and brackets.",
}
_NULLS = ("", "~", "null")
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}(_[0-9]{1,30}){0,10}")
_REAL = re.compile(r"[-+]?([0-9]+(_[0-9]+)*(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_SPECIAL = re.compile(r"[-+]?\.inf|\.nan", re.IGNORECASE)
_CONVERSIONS = {f"tag:yaml.org,2002:{kind.__name__}": kind for kind in (str, float, int)}


def _plain_scalar(text: str) -> Any:
    if text.lower() in _NULLS:
        return None
    if _INTEGER.fullmatch(text):
        return int(text)
    if _REAL.fullmatch(text):
        return float(text)
    if _SPECIAL.fullmatch(text):
        return float(text.replace(".", ""))
    return _WORDS.get(text.lower(), text)


class _Builder:
    """Builds from parser events, so that a limit stops the parser before the rest is read."""

    def __init__(self, text: str, label: str, numbered: bool, last_wins: bool) -> None:
        self.events: Iterator[Any] = YAML(typ="safe", pure=True).parse(text)
        self.label, self.numbered, self.last_wins = label, numbered, last_wins
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.values = 0
        self.deepest = 0
        self.problems: list[Problem] = []

    def place(self, mark: Any) -> str:
        return f"{self.label}:{mark.line + 1}" if self.numbered and mark else self.label

    def refuse(self, event: Any, message: str) -> InputError:
        return InputError(Problem(message, place=self.place(event.start_mark)))

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, events.NodeEvent):
                value = self.node(event, 1)
                if found is not None and value is not None:
                    raise self.refuse(event, "a second YAML document starts here. A recipe is one: remove the `---`.")
                found = value if found is None else found
        return found

    def count(self, event: Any, values: int, depth: int) -> None:
        self.values += values
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise self.refuse(event, f"nested deeper than the limit of {MAX_DEPTH} levels.")
        if self.values > MAX_VALUES:
            raise self.refuse(event, f"more than the limit of {MAX_VALUES:,} values, with aliases expanded.")

    def node(self, event: Any, depth: int) -> Any:
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.refuse(event, f"*{event.anchor} names no anchor that is complete above it.")
            value, size, height = self.anchors[event.anchor]
            self.count(event, size, depth + height)
            return value
        values_before, deepest_before, self.deepest = self.values, self.deepest, depth
        # Long text weighs more, or aliases of it could expand without bound.
        self.count(event, 1 + len(getattr(event, "value", "")) // 100, depth)
        if event.tag and not (isinstance(event, events.ScalarEvent) and event.tag in _CONVERSIONS):
            raise self.refuse(event, f"the tag {event.tag} is not allowed: a recipe is plain data.")
        if isinstance(event, events.ScalarEvent):
            value = self.scalar(event)
        elif isinstance(event, events.SequenceStartEvent):
            value = [self.node(item, depth + 1) for item in self.children()]
        else:
            value = self.mapping(event, depth)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.values - values_before, self.deepest - depth)
        self.deepest = max(self.deepest, deepest_before)
        return value

    def scalar(self, event: Any) -> Any:
        if not event.tag:
            return event.value if event.style else _plain_scalar(event.value)
        try:
            return _CONVERSIONS[event.tag](event.value)
        except ValueError:
            raise self.refuse(event, f"{event.value!r} does not fit its tag.") from None

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), events.CollectionEndEvent):
            yield event

    def mapping(self, start: Any, depth: int) -> Document:
        own, inherited = Document(self.place(start.start_mark)), []
        for event in self.children():
            if not isinstance(event, events.ScalarEvent):
                raise self.refuse(event, "a key must be a plain word.")
            key = int(event.value) if not event.style and _INTEGER.fullmatch(event.value) else event.value
            place, value = self.place(event.start_mark), self.node(next(self.events), depth + 1)
            if key == "<<" and not event.style:
                inherited += value if isinstance(value, list) else [value]
                if not all(isinstance(parent, Document) for parent in inherited):
                    raise self.refuse(event, "`<<` merges mappings only.")
            elif key in own and not self.last_wins:
                self.problems.append(Problem(f"is repeated from {own.places[key]}. Keep one.", str(key), place))
            else:
                own.put(key, value, place)
        for parent in inherited:
            for key in parent.without(*own):
                own.put(key, parent[key], parent.places[key])
        return own


def parse_yaml(
    text: str, label: str, problems: list[Problem], *, numbered: bool = True, last_wins: bool = False
) -> Any:
    """Adds to `problems` the faults that leave the text readable, and raises on the others."""
    builder = _Builder(text, label, numbered, last_wins)
    try:
        value = builder.document()
    except MarkedYAMLError as error:
        hint = next(hint for sign, hint in _SYNTAX_HINTS.items() if sign in text)
        since = f" ({error.context} from {builder.place(error.context_mark)})" if error.context_mark else ""
        message = f"not valid YAML: {error.problem}{since}. {hint}"
        raise InputError(Problem(message, place=builder.place(error.problem_mark))) from None
    except YAMLError as error:
        raise InputError(Problem(f"not valid YAML: {str(error).splitlines()[0]}.", place=label)) from None
    problems += builder.problems
    return value


def read_yaml(path: Path, label: str, problems: list[Problem], *, last_wins: bool = False) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(Problem(f"larger than a recipe's limit of {MAX_BYTES // 1024} KiB.", place=label))
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(Problem(f"cannot be read: {error.strerror}.", place=label)) from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(Problem("not UTF-8 text. Save the file as UTF-8.", place=f"{label}:{line}")) from None
    return parse_yaml(text, label, problems, last_wins=last_wins)


def dump_yaml(data: Any) -> str:
    yaml, stream = YAML(pure=True), io.StringIO()
    yaml.width = 120
    yaml.representer.add_representer(type(None), lambda r, _: r.represent_scalar("tag:yaml.org,2002:null", "null"))
    yaml.dump(_quoted(data), stream)
    return stream.getvalue()


def _quoted(value: Any) -> Any:
    """Quotes the text that would read back as something else."""
    if isinstance(value, dict):
        return {_quoted(key): _quoted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_quoted(item) for item in value]
    if isinstance(value, str) and (value == "<<" or not isinstance(_plain_scalar(value), str)):
        return SingleQuotedScalarString(value)
    return value
