"""Reads CSV logs, a few whole episodes at a time."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rlcli.demonstrations.cells import Numbers
from rlcli.demonstrations.log_columns import ColumnFinder, Role
from rlcli.demonstrations.log_rows import FLAGS, LogRows, check_order, parse
from rlcli.demonstrations.recording import Column, Recording
from rlcli.demonstrations.tables import Table, open_table
from rlcli.environments.facts import TaskFacts
from rlcli.recipe.demonstrations import Columns


class Logs:
    def __init__(self, columns: Columns | None, task: TaskFacts) -> None:
        self.finder, self.limit = ColumnFinder(columns or Columns(), task), task.max_episode_steps

    def count_steps(self, file: Path) -> int:
        """An estimate, from the file's size and its first lines."""
        with open_table(file, self.finder.recognized) as table:
            return table.estimated_rows

    def recordings(self, file: Path) -> Generator[Recording, None, None]:
        with open_table(file, self.finder.recognized) as table:
            roles, seen = self.finder.find(table), set()
            for rows in _whole_episodes(table, roles):
                starts = np.flatnonzero(np.append(True, rows.ends()))
                names = [] if rows.episodes is None else rows.episodes[starts].tolist()
                for name, line in zip(names, rows.lines[starts], strict=False):
                    if name in seen:
                        raise table.error(line, f"episode {name} resumes after another. Keep its rows together.")
                    seen.add(name)
                check_order(rows, table, self.limit)
                yield _recording(table, roles, rows, names)


def _whole_episodes(table: Table, roles: dict[Role, list[int]]) -> Iterator[LogRows]:
    numbers = Numbers(table)
    pending: list[LogRows] = []
    for block in table.blocks():
        rows = parse(block, roles, numbers)
        if len(ends := np.flatnonzero(rows.ends())):
            yield LogRows.join([*pending, rows[: ends[-1] + 1]])
            pending, rows = [], rows[ends[-1] + 1 :]
        pending.append(rows)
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
