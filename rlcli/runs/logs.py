"""metrics.csv, evaluations.csv and TensorBoard, all of which roll back with the checkpoint."""

import csv
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from rlcli import files
from rlcli.runs.checkpoints import TableMark
from rlcli.runs.folder import EVALUATIONS, METRICS
from rlcli.runs.tracking import Mirror

_FIRST_COLUMNS = {
    METRICS: ["step", "time", "stage", "episodes", "return_mean", "length_mean"],
    EVALUATIONS: ["step", "time", "scenario", "return_mean", "return_std"],
}
_LABELS = {"step", "time", "stage", "scenario"}


class Logs:
    def __init__(self, run: Path, marks: dict[str, TableMark], mirror: Mirror) -> None:
        """Drops every row that came after `marks`."""
        self.mirror = mirror
        self.run, self.events = run, run / "tensorboard" / "events.out.tfevents.rlcli"
        self._marks = {
            name: marks[name].model_copy(deep=True) if name in marks else TableMark(columns=list(columns))
            for name, columns in _FIRST_COLUMNS.items()
        }
        self.events.parent.mkdir(exist_ok=True)
        with self.events.open("wb") as file:
            writer = RecordWriter(file)
            writer.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
            for name in self._marks:
                self._rewrite(name)
                for row in self.rows(name):
                    writer.write(_event(name, row))

    def rows(self, name: str) -> Iterator[dict[str, str]]:
        if (self.run / name).exists():
            with (self.run / name).open(newline="", encoding="utf-8") as file:
                yield from islice(csv.DictReader(file), self._marks[name].rows)

    def _rewrite(self, name: str) -> None:
        mark = self._marks[name]
        with files.replacing(self.run / name) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, mark.columns, extrasaction="ignore")
            writer.writeheader()
            mark.rows = sum(bool(writer.writerow(row)) for row in self.rows(name))

    def append(self, name: str, row: dict[str, Any]) -> None:
        mark = self._marks[name]
        if new := [column for column in row if column not in mark.columns]:
            mark.columns += new
            self._rewrite(name)
        with (self.run / name).open("a", newline="", encoding="utf-8") as file:
            csv.DictWriter(file, mark.columns).writerow(row)
        mark.rows += 1
        with self.events.open("ab") as events:
            RecordWriter(events).write(_event(name, row))
        self.mirror(int(row["step"]), _scalars(name, row))

    def marks(self) -> dict[str, TableMark]:
        """The rows so far, which are on the disk by the time this returns."""
        for name in self._marks:
            files.flush(self.run / name)
        return {name: mark.model_copy(deep=True) for name, mark in self._marks.items()}


def _scalars(table: str, row: dict[str, Any]) -> dict[str, float]:
    group = f"evaluation/{row['scenario']}/" if table == EVALUATIONS else "rollout/"
    return {
        column if "/" in column and table == METRICS else group + column: float(value)
        for column, value in row.items()
        if column not in _LABELS and value not in (None, "")
    }


def _event(table: str, row: dict[str, Any]) -> bytes:
    values = [Summary.Value(tag=tag, simple_value=value) for tag, value in _scalars(table, row).items()]
    return Event(wall_time=time.time(), step=int(row["step"]), summary=Summary(value=values)).SerializeToString()
