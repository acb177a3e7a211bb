"""Progress on stderr: a live panel in a terminal, and plain lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from rlcli.cli.curve import Curve
from rlcli.cli.output import console, plain, stdout_reserved
from rlcli.runs.observer import Observer
from rlcli.runs.scores import Score

_SECONDS_BETWEEN_LINES = 5


def describe_score(score: Score) -> str:
    text = f"return {score.return_mean:,.1f} ± {score.return_std:,.1f}"
    return text + ("" if score.success_rate is None else f", success {score.success_rate:.0%}")


class PlainDisplay(Observer):
    def __init__(self) -> None:
        self.console = console(stderr=True)
        self.title, self.latest_return, self.unit = "", "", "step"
        self.first = self.done = self.total = 0
        self.started = self.last_line = time.monotonic()
        # Of several runs.
        self.folder, self.queued, self.ended = Path(), 0, 0
        self.running: dict[Path, _OneOfSeveral] = {}

    def say(self, text: str, style: str = "") -> None:
        # Through the live panel's own console, which keeps the panel below the lines.
        self.console.print(plain(text, style), soft_wrap=True)

    def note(self, text: str) -> None:
        self.say(text, "yellow")

    def running_imports(self, names: list[str]) -> None:
        self.say(f"Running the recipe's imports: {', '.join(names)}")

    def stage_started(self, run: Path, title: str, done: int, total: int, unit: str) -> None:
        self.title, self.first, self.done, self.total, self.unit = title, done, done, total, unit
        self.started = self.last_line = time.monotonic()
        begins = (
            f"Resuming {title} at {unit} {done:,} of {total:,}" if done else f"Training {title} for {total:,} {unit}s"
        )
        self.say(f"{begins}, in {run}")

    def demonstrated(self, score: Score) -> None:
        self.say(
            f"The expert played {len(score.returns)} episodes, of {sum(score.lengths):,} steps: {describe_score(score)}"
        )

    def progressed(self, done: int) -> None:
        self.done = done

    def speed(self) -> float:
        return (self.done - self.first) / max(time.monotonic() - self.started, 1e-9)

    def time_left(self) -> str:
        speed = self.speed()
        return f"{timedelta(seconds=round(max(self.total - self.done, 0) / speed)) if speed else '-:--:--'} left"

    def pace(self) -> str:
        return f"{self.done:,}/{self.total:,} {self.unit}s  {self.speed():,.0f}/s  {self.time_left()}"

    def logged_earlier(self, row: dict[str, Any]) -> None:
        if row.get("return_mean") not in (None, ""):
            self.latest_return = f"training return {float(row['return_mean']):,.1f}"

    def logged(self, row: dict[str, Any]) -> None:
        self.logged_earlier(row)
        if time.monotonic() - self.last_line >= _SECONDS_BETWEEN_LINES:
            self.last_line = time.monotonic()
            self.say(f"{self.pace()}  {self.latest_return}".rstrip())

    def evaluated(self, step: int, scores: dict[str, Score]) -> None:
        for name, score in scores.items():
            where = f" in {name}" if len(scores) > 1 else ""
            self.say(f"Evaluation at step {step:,}{where}: {describe_score(score)}")

    def runs_queued(self, folder: Path, count: int) -> None:
        if not self.queued:
            self.say(f"Training in {folder}")
        self.folder, self.queued = folder, self.queued + count

    def run_started(self, run: Path) -> Observer:
        self.running[run] = _OneOfSeveral(self, str(run.relative_to(self.folder)))
        return self.running[run]

    def run_ended(self, run: Path, outcome: str) -> None:
        self.running.pop(run, None)
        self.ended += 1
        style = "red" if outcome.startswith("failed") else ""
        self.say(
            f"{run.relative_to(self.folder)} {outcome.removesuffix('.')}. {self.ended} of {self.queued} have ended.",
            style,
        )


class _OneOfSeveral(PlainDisplay):
    def __init__(self, whole: PlainDisplay, name: str) -> None:
        super().__init__()
        self.whole, self.name = whole, name

    def say(self, text: str, style: str = "") -> None:
        # The live panel shows its progress, and so only its notes are lines.
        if style or not isinstance(self.whole, LiveDisplay):
            self.whole.say(f"{self.name}: {text}", style)

    def stage_started(self, run: Path, title: str, done: int, total: int, unit: str) -> None:
        self.first, self.done, self.total, self.unit = done, done, total, unit
        self.started = self.last_line = time.monotonic()


class LiveDisplay(PlainDisplay):
    def __init__(self) -> None:
        super().__init__()
        self.curve, self.run, self.episodes = Curve(), Path(), ""

    def stage_started(self, run: Path, title: str, done: int, total: int, unit: str) -> None:
        if self.title and run != self.run:
            self.curve = Curve()
        self.run = run
        super().stage_started(run, title, done, total, unit)

    def logged_earlier(self, row: dict[str, Any]) -> None:
        super().logged_earlier(row)
        if row.get("return_mean") not in (None, ""):
            self.curve.add(float(row["return_mean"]))

    def logged(self, row: dict[str, Any]) -> None:
        self.logged_earlier(row)

    def playing(self, scenario: str, done: int, total: int) -> None:
        self.episodes = f"Playing episode {done + 1} of {total}" if done < total else ""

    def _of_several(self) -> RenderableType:
        rows, running = Table.grid(padding=(0, 2)), list(self.running.values())
        for run in running[: max(self.console.height - 4, 1)]:
            figures = f"{run.time_left()}  {run.latest_return}" if run.total else "starting"
            cells = plain(run.name), ProgressBar(run.total or 1, run.done, width=12), plain(figures)
            rows.add_row(*cells)
        for column in rows.columns:
            column.no_wrap = True
        return Group(plain(""), rows, plain(f"{len(running)} training, {self.ended} of {self.queued} ended", "dim"))

    def __rich__(self) -> RenderableType:
        if self.queued:
            return self._of_several()
        if not self.title:
            return plain(self.episodes or "Starting", "dim")
        bar = Table.grid(padding=(0, 2))
        bar.add_row(ProgressBar(self.total, self.done, width=24), plain(self.pace()))
        status = plain(f"{self.latest_return}  ").append(plain(self.episodes, "dim"))
        return Group(plain(""), bar, *(plain(line, "cyan") for line in self.curve.lines()), status)


@contextmanager
def showing_progress() -> Iterator[Observer]:
    display = LiveDisplay()
    if not (display.console.is_interactive and sys.stderr.isatty()):
        with stdout_reserved():
            yield PlainDisplay()
        return
    with (
        Live(display, console=display.console, transient=True, refresh_per_second=4, redirect_stdout=False),
        stdout_reserved(),
    ):
        yield display
