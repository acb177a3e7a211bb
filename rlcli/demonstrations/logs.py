"""Reads CSV logs, a few whole episodes at a time."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rlcli.demonstrations.cells import Numbers
from rlcli.demonstrations.log_columns import ColumnFinder, Role
from rlcli.demonstrations.log_rows import FLAGS, LogRows, check_order, check_rate, parse
from rlcli.demonstrations.recording import Column, Recording
from rlcli.demonstrations.tables import Table, open_table
from rlcli.environments.facts import TaskFacts
from rlcli.environments.formats import PLAIN
from rlcli.recipe.demonstrations import Columns


class Logs:
    def __init__(self, columns: Columns | None, task: TaskFacts) -> None:
        self.finder, self.limit = ColumnFinder(columns or Columns(), task), task.max_episode_steps
        self.seconds = task.step_seconds
        self.headings: dict[str, list[str]] = {}

    def count_steps(self, file: Path) -> int:
        """An estimate, from the file's size and its first lines."""
        with open_table(file, self.finder.recognized) as table:
            return table.estimated_rows

    def recordings(self, file: Path) -> Generator[Recording, None, None]:
        with open_table(file, self.finder.recognized) as table:
            roles, seen = self.finder.find(table), set()
            self.headings = self.headings or {
                setting if key in ("", PLAIN) else f"{setting}/{key}": [table.headings[index] for index in indices]
                for (setting, key), indices in roles.items()
            }
            for rows in _whole_episodes(table, roles, self._counted_length(table, roles)):
                starts = np.flatnonzero(np.append(True, rows.ends()))
                names = [] if rows.episodes is None else rows.episodes[starts].tolist()
                for name, line in zip(names, rows.lines[starts], strict=False):
                    if name in seen:
                        raise table.error(line, f"episode {name} resumes after another. Keep its rows together.")
                    seen.add(name)
                check_order(rows, table, self.limit)
                check_rate(rows, table, self.seconds)
                yield _recording(table, roles, rows, names)

    def _counted_length(self, table: Table, roles: dict[Role, list[int]]) -> int | None:
        """The time limit, if nothing marks the time-outs and they are therefore counted."""
        settings = {setting for setting, _ in roles}
        if not self.limit or settings & {"episode", "truncated", "done"}:
            return None
        if "terminated" in settings:
            return self.limit
        # With no mark at all, only the log's end tells whether it is one long episode or many.
        steps, actions = 0, roles["actions", ""]
        with open_table(table.path, self.finder.recognized) as again:
            for block in again.blocks():
                if not all(map(str.strip, block.cells[actions[0]])):
                    return None
                steps += len(block.lines)
        return self.limit if "next_observations" in settings or steps % self.limit == 0 else None


def _whole_episodes(table: Table, roles: dict[Role, list[int]], counted: int | None) -> Iterator[LogRows]:
    numbers = Numbers(table)
    pending: list[LogRows] = []
    for block in table.blocks():
        rows = parse(block, roles, numbers)
        if len(ends := np.flatnonzero(rows.ends())):
            yield LogRows.join([*pending, rows[: ends[-1] + 1]])
            pending, rows = [], rows[ends[-1] + 1 :]
        pending.append(rows)
        # Two rows stay behind, since the last may be a final observation.
        if counted and (whole := (sum(len(piece.lines) for piece in pending) - 2) // counted * counted) > 0:
            rows = LogRows.join(pending)
            yield rows[:whole]
            pending = [rows[whole:]]
    rest = LogRows.join(pending)
    pending.clear()
    yield rest


def _recording(table: Table, roles: dict[Role, list[int]], rows: LogRows, names: list[str]) -> Recording:
    before_final = np.append(~rows.acts[1:], False)
    columns: dict[str, Any] = {}
    for (setting, key), indices in roles.items():
        values, lines = rows.values[setting, key], rows.lines
        if setting in FLAGS:
            # A flag may stand beside the last action, or beside the final observation.
            values = np.where(before_final[:, None] & (values == 0), np.roll(values, -1, axis=0), values)
        if setting != "observations":
            values, lines = values[rows.acts], lines[rows.acts]
        column = Column(setting, values, [table.headings[index] for index in indices], lines)
        if key:
            columns.setdefault(setting, {})[key] = column
        elif setting not in ("episode", "step"):
            columns["rewards" if setting == "reward" else setting] = column
    stops = np.cumsum(rows.acts)[np.append(rows.ends(), True)]
    stated = bool(names) or (not rows.acts[-1] and not columns.keys() & FLAGS)
    return Recording(
        str(table.path), **columns, stops=stops if stated else None, names=names, precedes_final=before_final[rows.acts]
    )
