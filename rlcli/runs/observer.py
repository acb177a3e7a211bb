"""How work reports its progress, without knowing of any display."""

from pathlib import Path
from typing import Any

from rlcli.runs.scores import Score


class Observer:
    """Ignores everything. A display overrides what it shows."""

    def note(self, text: str) -> None:
        """Something that the user should know."""

    def running_imports(self, names: list[str]) -> None: ...

    def stage_started(self, run: Path, title: str, done: int, total: int, unit: str) -> None: ...

    def demonstrated(self, score: Score) -> None:
        """An expert has played the demonstrations."""

    def progressed(self, done: int) -> None:
        """Called after every update."""

    def logged(self, row: dict[str, Any]) -> None: ...

    def logged_earlier(self, row: dict[str, Any]) -> None:
        """A row from before the checkpoint that a run resumes from."""

    def evaluated(self, step: int, scores: dict[str, Score]) -> None: ...

    def checkpointed(self) -> None: ...

    def runs_queued(self, folder: Path, count: int) -> None:
        """That many runs in the folder are about to train side by side."""

    def run_started(self, run: Path) -> "Observer":
        """Gives the observer of one such run, which is called from a thread of its own."""
        return self

    def run_ended(self, run: Path, outcome: str) -> None: ...

    def playing(self, scenario: str, done: int, total: int) -> None:
        """Called before each episode of an evaluation or a recording, and after the last."""
