"""A CSV file as people save it: finds its separator and header, and gives its rows as text."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from rlcli.demonstrations.recording import BadFile

_SEPARATORS = ",;\t| "
_LINES_SEARCHED = 100
_ONLY_NUMBERS = re.compile(r"[-+\d\s.,;|eE]*")
_BLOCK_CELLS = 2**15


def plain(name: str) -> str:
    """The form in which headings are compared."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


class BadLine(BadFile):
    def __init__(self, path: Path, line: int, reason: str) -> None:
        super().__init__(f"{path}, line {line}", reason)
        self.line, self.reason = line, reason


@dataclass(frozen=True)
class Block:
    """Some rows of a table, by column."""

    lines: np.ndarray
    cells: list[Sequence[str]]


@contextmanager
def open_table(path: Path, recognized: Callable[[list[str]], int]) -> Iterator["Table"]:
    """The header is the early line in which `recognized` counts the most plain headings."""
    # Numbers are ASCII, so a title or a unit in another encoding does no harm.
    with path.open(encoding="utf-8-sig", errors="backslashreplace") as file:
        yield Table(path, file, recognized)


class Table:
    def __init__(self, path: Path, file: TextIO, recognized: Callable[[list[str]], int]) -> None:
        self.path, self._file = path, file
        head = list(islice(file, _LINES_SEARCHED))
        if any("\0" in line for line in head[:1]):
            raise BadFile(path, "it is not UTF-8 text. Save it as CSV in UTF-8.")
        readings = [
            (line, separator, headings)
            for line, text in enumerate(head, 1)
            if line == 1 or not _ONLY_NUMBERS.fullmatch(text)
            for separator in _SEPARATORS
            if (separator in text.strip() or separator == ",") and (headings := _headings(text, separator))
        ]
        if not readings:
            raise BadFile(path, "it is empty.")

        def merit(reading: tuple[int, str, list[str]]) -> tuple[bool, bool, int, int]:
            _, separator, headings = reading
            count = recognized([plain(heading) for heading in headings])
            # The words of a title may well be those of the headings, so spaces are the last resort.
            return count > 1, separator != " ", count, len(headings)

        self.header_line, self.separator, self.headings = max(readings, key=merit)
        self.names = [plain(heading) for heading in self.headings]
        sample = head[self.header_line :]
        self.estimated_rows = len(sample)
        if len(head) == _LINES_SEARCHED and sample:
            self.estimated_rows = path.stat().st_size * len(sample) // sum(map(len, sample))

    def error(self, line: int, message: str) -> BadLine:
        return BadLine(self.path, line, message)

    def require_unique(self, index: int) -> int:
        if self.names.count(self.names[index]) > 1:
            raise self.error(self.header_line, f"two columns are called `{self.headings[index]}`. Rename one.")
        return index

    def blocks(self) -> Iterator[Block]:
        self._file.seek(0)
        rows = self._rows(_reader(islice(self._file, self.header_line, None), self.separator))
        empty = True
        while block := list(islice(rows, max(_BLOCK_CELLS // len(self.names), 16))):
            empty = False
            lines, cells = zip(*block, strict=True)
            yield Block(np.array(lines), list(zip(*cells, strict=True)))
        if empty:
            raise self.error(self.header_line, "no rows follow the header.")

    def _rows(self, reader: Any) -> Iterator[tuple[int, list[str]]]:
        width = len(self.names)
        try:
            for row in reader:
                if not any(map(str.strip, row)):
                    continue
                line = self.header_line + reader.line_num
                yield line, row if len(row) == width else self._fitted(row, line)
        except csv.Error as error:
            raise self.error(self.header_line + reader.line_num, f"{error}. Is a quotation mark unclosed?") from None

    def _fitted(self, row: list[str], line: int) -> list[str]:
        width = len(self.names)
        counts = f"the header on line {self.header_line} has {width} cells, and this row {len(row)}."
        if len(row) < width:
            raise self.error(line, f"{counts} The row is cut off, or is not part of the table.")
        if any(map(str.strip, row[width:])):
            hint = " If its numbers have decimal commas, separate the cells with semicolons."
            raise self.error(line, counts + hint * (self.separator == ","))
        return row[:width]


def _reader(lines: Iterator[str], separator: str) -> Any:
    if separator == " ":
        lines = map(str.strip, lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _headings(text: str, separator: str) -> list[str]:
    try:
        # NumPy's savetxt writes the header as a comment.
        headings = [cell.strip() for cell in next(_reader(iter([text.removeprefix("#")]), separator), [])]
    except csv.Error:
        return []
    while headings and not headings[-1]:
        headings.pop()
    return headings
