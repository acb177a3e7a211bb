"""A CSV file of pairs of fragments, each labelled with the one that is preferred."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from rlcli.demonstrations.episodes import Demonstrations
from rlcli.demonstrations.recording import BadFile
from rlcli.demonstrations.tables import Table, open_table
from rlcli.errors import SettingError

_SIDES = ("first", "second")
_REQUIRED = ("first_episode", "second_episode", "preferred")
_HEADINGS = {*_REQUIRED, "first_step", "second_step"}
_LABELS = {"first": 1.0, "second": 0.0, "equal": 0.5}
_MAY_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_pairs(path: Path, demonstrations: Demonstrations, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's two [episode, step] starts, and the probability that the first fragment is preferred."""
    starts, labels = [], []
    try:
        with open_table(path, lambda names: len(_HEADINGS.intersection(names))) as table:
            indices = _indices(table)
            for block in table.blocks():
                for row, line in enumerate(block.lines):
                    cells = {name: block.cells[index][row].strip() for name, index in indices.items()}
                    try:
                        starts.append([_start(cells, side, demonstrations, length) for side in _SIDES])
                        labels.append(_label(cells["preferred"]))
                        if starts[-1][0] == starts[-1][1] and labels[-1] != _LABELS["equal"]:
                            raise ValueError("it prefers a fragment to itself.")
                    except ValueError as error:
                        raise table.error(line, str(error)) from None
    except BadFile as error:
        raise SettingError("pairs", str(error)) from None
    except OSError as error:
        raise SettingError("pairs", f"{path} cannot be read: {error.strerror}.") from None
    return np.array(starts, np.int64), np.array(labels, np.float32)


def _indices(table: Table) -> dict[str, int]:
    indices = {name: table.require_unique(index) for index, name in enumerate(table.names) if name in _HEADINGS}
    # Any further column about a side may be its step, misspelled, which must not be taken for 0.
    further = any(name.startswith(_SIDES) and name not in _REQUIRED for name in table.names)
    required = _HEADINGS if further else set(_REQUIRED)
    if missing := sorted(required - indices.keys()):
        found = ", ".join(table.headings[:10])
        raise table.error(table.header_line, f"the header has no column `{missing[0]}`. It has {found}.")
    return indices


def _label(cell: str) -> float:
    if cell.casefold() not in _LABELS:
        raise ValueError(f"`preferred` is {cell!r}, but must be first, second or equal.")
    return _LABELS[cell.casefold()]


def _whole(name: str, cell: str) -> int:
    with suppress(ValueError):
        number = float(cell.replace(",", "."))
        if number >= 0 and number.is_integer() and not _MAY_BE_THOUSANDS.fullmatch(cell):
            return int(number)
    raise ValueError(f"`{name}` is {cell!r}, but must be a whole number from 0 up, with no thousands separator.")


def _start(cells: dict[str, str], side: str, demonstrations: Demonstrations, length: int) -> tuple[int, int]:
    episode = _whole(f"{side}_episode", cells[f"{side}_episode"])
    step = _whole(f"{side}_step", cells.get(f"{side}_step") or "0")
    if episode >= (count := len(demonstrations.lengths)):
        raise ValueError(f"`{side}_episode` is {episode}, but the episodes are numbered 0 to {count - 1}.")
    if step >= (steps := demonstrations.lengths[episode]):
        raise ValueError(f"`{side}_step` is {step}, but the steps of episode {episode} are numbered 0 to {steps - 1}.")
    terminated = demonstrations.terminated
    if step + length > steps and (terminated is None or not terminated[episode]):
        fix = " If it terminated, set `demonstrations.ends: terminated`." if terminated is None else ""
        raise ValueError(
            f"a fragment of {length} steps from step {step} runs past the end of episode {episode}, which has "
            f"{steps} and is not known to have terminated. Start it earlier, or use shorter fragments.{fix}"
        )
    return episode, step
