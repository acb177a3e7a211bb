"""The rows of a CSV log as numbers, and which of them end an episode."""

from dataclasses import dataclass

import numpy as np

from rlcli.demonstrations.cells import Numbers
from rlcli.demonstrations.log_columns import Role
from rlcli.demonstrations.recording import BadFile
from rlcli.demonstrations.tables import BadLine, Block, Table

FLAGS = ("terminated", "truncated", "done")
_EPISODE, _STEP = ("episode", ""), ("step", "")
_LAST_ROW = "Only a row that closes an episode, with its final observation, may go without"


@dataclass(frozen=True)
class LogRows:
    lines: np.ndarray
    # False for a row that holds only an episode's final observation.
    acts: np.ndarray
    values: dict[Role, np.ndarray]

    def __getitem__(self, rows: slice) -> "LogRows":
        return LogRows(self.lines[rows], self.acts[rows], {role: array[rows] for role, array in self.values.items()})

    @classmethod
    def join(cls, pieces: list["LogRows"]) -> "LogRows":
        values = {role: np.concatenate([piece.values[role] for piece in pieces]) for role in pieces[0].values}
        return cls(np.concatenate([p.lines for p in pieces]), np.concatenate([p.acts for p in pieces]), values)

    @property
    def episodes(self) -> np.ndarray | None:
        return self.values.get(_EPISODE)

    def flagged(self) -> np.ndarray:
        flagged = np.zeros(len(self.lines), bool)
        for flag in FLAGS:
            if (flag, "") in self.values:
                flagged |= self.values[flag, ""][:, 0] != 0
        return flagged

    def ends(self) -> np.ndarray:
        """For each row but the last, whether an episode ends with it."""
        if self.episodes is not None:
            return self.episodes[:-1] != self.episodes[1:]
        flagged = self.flagged()
        flagged[1:] |= flagged[:-1] & ~self.acts[1:]
        return flagged[:-1] & self.acts[1:]


def parse(block: Block, roles: dict[Role, list[int]], numbers: Numbers) -> LogRows:
    try:
        return _parse(block, roles, numbers)
    except BadLine as error:
        rows = np.flatnonzero(block.lines == error.line)
        if _EPISODE in roles and len(rows) and (episode := block.cells[roles[_EPISODE][0]][rows[0]].strip()):
            raise BadFile(f"{numbers.table.path}, episode {episode}, line {error.line}", error.reason) from None
        raise


def _parse(block: Block, roles: dict[Role, list[int]], numbers: Numbers) -> LogRows:
    table, values, empty = numbers.table, {}, {}
    for role, indices in roles.items():
        if role == _EPISODE:
            values[role] = np.array([cell.strip().casefold() for cell in block.cells[indices[0]]])
            empty[role] = (values[role] == "")[:, None]
        else:
            read = [numbers.read(block, index, is_flag=role[0] in FLAGS) for index in indices]
            values[role], empty[role] = (np.stack(arrays, axis=1) for arrays in zip(*read, strict=True))
    numbers.check_marks()
    acts = ~empty["actions", ""].all(axis=1)
    for role, indices in roles.items():
        always_needed = role[0] in ("observations", "episode")
        if role[0] not in FLAGS and (missing := empty[role] & (acts[:, None] | always_needed)).any():
            row, column = np.argwhere(missing)[0]
            raise table.error(block.lines[row], f"`{table.headings[indices[column]]}` is empty.")
    if (rewards := values.get(("reward", ""))) is not None and (stray := ~acts & (np.abs(rewards[:, 0]) > 0)).any():
        message = "it has a reward but no action. A reward belongs in the row of the action that earned it."
        raise table.error(block.lines[stray.argmax()], message)
    return LogRows(block.lines, acts, values)


def check_rate(rows: LogRows, table: Table, seconds: float | None) -> None:
    """Whole numbers may be a count, but fractions are a time, in seconds or their thousandths."""
    times = rows.values[_STEP][:, 0] if _STEP in rows.values else np.zeros(0)
    if seconds and (times % 1).any() and len(gaps := np.diff(times)[~rows.ends()]):
        gap = float(np.median(gaps))
        if not any(0.8 < gap / (seconds * unit) < 1.25 for unit in (1, 1e3, 1e6)):
            cause = f"the rows are {gap:g} apart in time, and a step of the task lasts {seconds:g} s"
            raise table.error(rows.lines[0], f"{cause}. Resample the log, since each row is taken for one step.")


def check_order(rows: LogRows, table: Table, limit: int | None) -> None:
    """`rows` are whole episodes."""
    last = np.append(rows.ends(), True)
    first, before_final = np.append(True, last[:-1]), np.append(~rows.acts[1:], False)
    faults = [
        (~rows.acts & (first | ~last), f"it has no action. {_LAST_ROW}; end flags or an episode column tell which."),
        (rows.flagged() & ~last & ~before_final, "an end flag is set, but the next row belongs to the same episode."),
    ]
    if _STEP in rows.values:
        steps = rows.values[_STEP][:, 0]
        falls = np.append(False, steps[1:] <= steps[:-1]) & ~first & rows.acts
        if rows.episodes is None and limit:
            # Time-outs need no mark.
            falls[1:] &= steps[:-1] + 1 < limit
        faults.append((falls, "its step is not above the previous row's. Sort the rows, or mark the episodes' ends."))
    for wrong, message in faults:
        if wrong.any():
            raise table.error(rows.lines[wrong.argmax()], message)
