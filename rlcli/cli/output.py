"""Printing. Results go to stdout, and all else to stderr."""

import ctypes
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

from rich.console import Console
from rich.text import Text


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def plain(text: object, style: str = "") -> Text:
    """A recipe's text may hold terminal escapes, which must not reach the terminal."""
    return Text("".join(c if c.isprintable() or c == "\n" else " " for c in str(text)), style)


def say(text: object = "", style: str = "", *, stderr: bool = False) -> None:
    # Not wrapped, so that a path or a command can be copied.
    console(stderr=stderr).print(plain(text, style), soft_wrap=True)


def show_rows(rows: Iterable[Sequence[object]], heading: Sequence[str] = (), indent: str = "") -> None:
    """Aligned columns, of which the last may be long."""
    lines = [[str(cell) for cell in row] for row in ([heading] if heading else []) + list(rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, cells in enumerate(lines):
        text = "  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
        say(indent + text.rstrip(), "bold" if heading and number == 0 else "")


def show_json(data: dict[str, Any]) -> None:
    print(json.dumps(data))


@contextmanager
def stdout_reserved() -> Iterator[None]:
    """Sends what an environment or a plugin prints, from Python or from C, to stderr. stdout is for the result."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)
        os.dup2(original, 1)
        os.close(original)
