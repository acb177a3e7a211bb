"""The numbers in a table's cells, written with decimal points or decimal commas."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from rlcli.demonstrations.tables import Block, Table

_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_MAY_BE_THOUSANDS = re.compile(r"\s*\W?[1-9]\d{0,2},\d{3}\s*")
_FIX = "Write all numbers with one decimal mark, and no thousands separators."


class Numbers:
    """Remembers the decimal marks that a table has used so far."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._examples: dict[str, tuple[int, str]] = {}
        self._comma_is_decimal = False

    def read(self, block: Block, index: int, *, is_flag: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """A column's numbers, with 0 for an empty cell, and which cells are empty."""
        cells = block.cells[index]
        text = "".join(cells)
        for mark in ".,":
            if mark in text and mark not in self._examples:
                row = next(row for row, cell in enumerate(cells) if mark in cell)
                self._examples[mark] = block.lines[row], cells[row].strip()
        if "," in text:
            self._comma_is_decimal = self._comma_is_decimal or any(
                "," in cell and not _MAY_BE_THOUSANDS.fullmatch(cell) for cell in cells
            )
            cells = [cell.replace(",", ".") for cell in cells]
        with suppress(ValueError):
            return _floats(cells), np.zeros(len(cells), bool)
        cells = [cell.strip() for cell in cells]
        empty = np.array([not cell for cell in cells])
        cells = [cell or "0" for cell in cells]
        with suppress(ValueError):
            return _floats(cells), empty
        return np.array([self._typed(block, index, row, cell, is_flag) for row, cell in enumerate(cells)]), empty

    def _typed(self, block: Block, index: int, row: int, cell: str, is_flag: bool) -> float:
        try:
            return float(_TRUTHS.get(cell.casefold(), cell.replace("\N{MINUS SIGN}", "-")))
        except ValueError:
            written, heading = block.cells[index][row].strip()[:40], self.table.headings[index]
            wanted = "0, 1, true or false." if is_flag else f"a number.{f' {_FIX}' * (cell.count('.') > 1)}"
            raise self.table.error(block.lines[row], f"`{heading}` is {written!r}, but must be {wanted}") from None

    def check_marks(self) -> None:
        """Call it once all of a block's columns are read, since any of them may show what a comma means."""
        if "," not in self._examples:
            return
        line, cell = self._examples[","]
        if "." in self._examples:
            other_line, other = self._examples["."]
            raise self.table.error(line, f"{cell!r} has a comma, and {other!r} on line {other_line} a point. {_FIX}")
        if not self._comma_is_decimal:
            raise self.table.error(
                line,
                f"{cell!r} may mean {cell.replace(',', '.')} or {cell.replace(',', '')}. "
                "Write decimal points, and no thousands separators.",
            )


def _floats(cells: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(float, cells), np.float64, len(cells))
