"""Where a run's checkpoints lie, and how one replaces another without a moment in which there is none."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from rlcli import files
from rlcli.errors import InputError, suggest
from rlcli.policies.card import POLICY_FILE, read_card
from rlcli.runs.folder import Run
from rlcli.runs.scores import Result, Score

KINDS = ("last", "best")
PROGRESS_FILE = "progress.json"
SCORE_FILE = "score.json"


class StageResult(BaseModel):
    name: str
    step: int
    scores: dict[str, Score]
    trials: int | None = None


class Segment(BaseModel):
    """Rows `start` up to `stop` of the stored experience."""

    file: str
    start: int
    stop: int


class TableMark(BaseModel):
    columns: list[str]
    rows: int = 0


class Progress(BaseModel):
    """How far the run had come at its `last` checkpoint."""

    stage: int = 0
    # Steps of earlier stages, and of this one.
    earlier_steps: int = 0
    done: int = 0
    seconds: float = 0.0
    episodes: int = 0
    unstable: int = 0
    # Sums over the episodes since the last row of metrics.csv.
    recent: dict[str, float] = {}
    exact: bool = True
    results: list[StageResult] = []
    tables: dict[str, TableMark] = {}
    segments: list[Segment] = []

    @property
    def step(self) -> int:
        return self.earlier_steps + self.done

    def result(self, run: Path) -> Result:
        """Of the latest stage that has ended."""
        *earlier, last = self.results
        scores = {each.name: each.scores for each in earlier}
        return Result(run, last.name, last.step, last.scores, self.exact, scores, trials=last.trials)


class Checkpoints:
    def __init__(self, run: Path) -> None:
        self.run, self.folder = run, run / "checkpoints"

    def current(self, kind: str) -> Path | None:
        """`.new` is complete whenever the plain name is missing: see `writing`."""
        return next((path for name in (kind, f"{kind}.new", kind) if (path := self.folder / name).is_dir()), None)

    def progress(self) -> Progress | None:
        if not (last := self.current("last")):
            return None
        try:
            return Progress.model_validate_json((last / PROGRESS_FILE).read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"{last / PROGRESS_FILE} is missing or damaged.") from error

    def update_progress(self, progress: Progress) -> None:
        files.write_text(self.policy_file().with_name(PROGRESS_FILE), progress.model_dump_json(indent=1))

    def settle(self) -> None:
        """Completes or drops a replacement that a kill cut short."""
        for new in [path for kind in KINDS for path in self.folder.rglob(f"{kind}.new")]:
            if new.with_suffix("").exists():
                shutil.rmtree(new)
            else:
                new.rename(new.with_suffix(""))

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yields an empty folder, which takes the place of the checkpoint if the block succeeds."""
        target = self.folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        new = target.with_name(f"{target.name}.new")
        scratch = Path(tempfile.mkdtemp(prefix=files.PARTIAL_PREFIX, dir=self.folder))
        try:
            (draft := scratch / "draft").mkdir()
            yield draft
            for file in draft.iterdir():
                files.flush(file)
            draft.rename(new)
            if target.exists():
                target.rename(scratch / "old")
            new.rename(target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def archive(self, stage: str) -> None:
        """Keeps a finished stage's policies, before the next stage replaces them."""
        for kind in KINDS:
            if (source := self.current(kind)) and read_card(source / POLICY_FILE).stage == stage:
                with self.writing(f"stages/{stage}/{kind}") as folder:
                    shutil.copyfile(source / POLICY_FILE, folder / POLICY_FILE)

    def policy_file(self, kind: str = "last", stage: str | None = None) -> Path:
        if kind.lower() not in KINDS:
            raise InputError(f"There is no checkpoint called {kind}.{suggest(kind, KINDS)}")
        if not (current := self.current(kind.lower())):
            when = "its first evaluation" if self.current("last") else "its first checkpoint"
            raise InputError(f"{self.run} has no {kind} checkpoint: it has not reached {when}.")
        if stage is None:
            return current / POLICY_FILE
        by_stage = {path.parts[-3]: path for path in self.folder.glob(f"stages/*/{kind.lower()}/{POLICY_FILE}")}
        by_stage[read_card(current / POLICY_FILE).stage] = current / POLICY_FILE
        for name, path in by_stage.items():
            if name.lower() == stage.lower():
                return path
        raise InputError(f"{self.run} has no {kind} checkpoint of a stage called {stage}.{suggest(stage, by_stage)}")

    def reward_file(self, kind: str = "last") -> Path:
        """The policy file of the latest stage that has a learned reward."""
        paths = [self.policy_file(kind), *self.folder.glob(f"stages/*/{kind.lower()}/{POLICY_FILE}")]
        if not (steps := {path: card.step for path in paths if (card := read_card(path)).reward}):
            raise InputError(f"{self.run} has no learned reward.")
        return max(steps, key=steps.__getitem__)


def find_policy(path: Path, with_reward: bool = False) -> Path:
    """The policy file of a run, of a stage's or a checkpoint's folder, or the file itself."""
    for candidate in (path, path / POLICY_FILE, path / "last" / POLICY_FILE):
        if candidate.suffix == ".safetensors" and candidate.is_file():
            return candidate
    checkpoints = Checkpoints(Run.open(path).path)
    return checkpoints.reward_file() if with_reward else checkpoints.policy_file()
