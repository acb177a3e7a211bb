"""One run's training as a piece of work that can be handed to another process."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlcli.runs.checkpoints import Checkpoints
from rlcli.runs.folder import Run
from rlcli.runs.scores import Result

# The name of one of an Observer's methods, or one of the three below, and its arguments.
Event = tuple[Any, ...]
ENDED, DIED, FILES = "ended", "died", "files"


@dataclass(frozen=True)
class Job:
    run: Path
    trust_code: bool
    track: tuple[str, ...] = ()
    # An Optuna trial, whose pruner may stop the run, and the scenario that it judges by.
    trial: tuple[Any, str] | None = None
    # Whether each checkpoint is to be sent back, from a machine with another disk.
    ships: bool = False


@dataclass(frozen=True)
class Outcome:
    run: Path
    status: str
    result: Result | None = None
    error: str | None = None

    @classmethod
    def read(cls, path: Path, error: str | None = None) -> "Outcome":
        if error:
            return cls(path, "failed", error=error)
        status, progress = Run.open(path).manifest.status, Checkpoints(path).progress()
        return cls(path, status, progress.result(path) if progress and status == "finished" else None)

    def __str__(self) -> str:
        if self.result:
            return f"finished, with a return of {self.result.return_mean:,.1f}"
        return f"{self.status}: {self.error.splitlines()[0]}" if self.error else self.status
