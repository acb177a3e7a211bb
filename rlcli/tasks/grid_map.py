"""Reads a map that is drawn as text, however it was laid out."""

from collections.abc import Collection
from typing import Any

import numpy as np

from rlcli.tasks.grid import LONGEST_SIDE

_BYTE_ORDER_MARK = "\ufeff"


def symbol(written: Any, where: str) -> str:
    """Letter case does not matter."""
    text = str(written).strip() if type(written) in (str, int) else ""
    if len(text.upper()) != 1:
        raise ValueError(f"{where}: a symbol is one character, and {written!r} is not.")
    return text.upper()


def _lines(written: Any) -> list[Any]:
    if isinstance(written, list | tuple):
        if any(isinstance(row, str) and len(row.strip().splitlines()) == 1 and " " in row.strip() for row in written):
            # YAML has by now taken any " #" for the start of a comment.
            raise ValueError(
                "map: in a list, a row with spaces loses all from its first wall. Write a block after `map: |`."
            )
        return [line for row in written for line in (row.splitlines() if isinstance(row, str) else [row])]
    if not isinstance(written, str):
        raise ValueError(f"map must be a list of rows, or a block of text after `map: |`, not {written!r}.")
    if len(written.strip().splitlines()) == 1 and len(written.split()) > 1:
        # YAML joins the lines of any other block with spaces, which would make one long corridor.
        raise ValueError("map has only row 1, with spaces in it. Write a block after `map: |`.")
    if written.lower().endswith((".txt", ".csv", ".map")):
        raise ValueError(f"map takes the rows themselves, and no file. Copy {written} into a block after `map: |`.")
    return written.splitlines()


def _cells(line: Any, where: str) -> list[str]:
    if isinstance(line, list | tuple):
        return [symbol(cell, where) for cell in line]
    if not isinstance(line, str):
        found = "nothing, as when it starts with #" if line is None else repr(line)
        raise ValueError(f"{where}: YAML read it as {found}. Put it in quotes.")
    groups = line.replace(_BYTE_ORDER_MARK, "").split()
    if len(groups) > 1 and any(len(group) > 1 for group in groups):
        raise ValueError(f"{where}: spaces part only some of its cells. A space is no cell: write . for the floor.")
    return [symbol(cell, where) for cell in "".join(groups)]


def read_map(written: Any, known: Collection[str]) -> np.ndarray:
    """The symbol of each cell. Rows count from 1, without the blank ones."""
    rows: list[list[str]] = []
    for line in _lines(written):
        where = f"map, row {len(rows) + 1}"
        if not (cells := _cells(line, where)):
            continue
        if max(len(cells), len(rows) + 1) > LONGEST_SIDE:
            raise ValueError(f"{where}: a map has at most {LONGEST_SIDE} rows and {LONGEST_SIDE} columns.")
        for column, cell in enumerate(cells, 1):
            if cell not in known:
                fix = f"Use one of {' '.join(known)}, or give it an entry in `rewards`."
                raise ValueError(f"{where}, column {column}: {cell!r} is no known symbol. {fix}")
        if rows and len(cells) != len(rows[0]):
            raise ValueError(f"{where}: it has {len(cells)} cells, and row 1 has {len(rows[0])}.")
        rows.append(cells)
    if not rows:
        raise ValueError("map has no rows.")
    return np.array(rows)
