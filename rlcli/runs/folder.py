"""A run's folder: making one, opening one, and holding it against other writers."""

import csv
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from rlcli import files
from rlcli.errors import InputError, suggest
from rlcli.runs.manifest import FORMAT_VERSION, Manifest

MANIFEST, RECIPE, INPUTS, LOCK = "manifest.json", "recipe.yaml", "inputs", ".lock"
METRICS, EVALUATIONS = "metrics.csv", "evaluations.csv"
# It lists the runs of a folder that holds several.
EXPERIMENT = "experiment.json"
DEFAULT_PARENT = Path("runs")
_CONTENTS = (MANIFEST, RECIPE, INPUTS, "checkpoints", "tensorboard", METRICS, EVALUATIONS)


def is_run(path: Path) -> bool:
    return os.path.isfile(path / MANIFEST) and os.path.isfile(path / RECIPE)  # noqa: PTH113 (false for any unusable name)


def read_table(path: Path) -> list[dict[str, str]]:
    """Without a last row that a kill, or training itself, has left half written."""
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(line for line in file if line.endswith("\n")))


def evaluated_returns(run: Path, scenario: str) -> list[float]:
    return [float(row["return_mean"]) for row in read_table(run / EVALUATIONS) if row["scenario"] == scenario]


@dataclass
class Run:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, written: str | os.PathLike[str]) -> "Run":
        path = Path(written)
        if path.parent.name == "checkpoints" and is_run(path.parents[1]):
            raise InputError(f"{path} is a checkpoint. Name its run: {path.parents[1]} --checkpoint {path.name}")
        if os.path.isfile(path / EXPERIMENT):  # noqa: PTH113
            one = next((found.parent for found in sorted(path.rglob(f"seed-*/{MANIFEST}"))), path / "seed-0")
            raise InputError(f"{path} holds several runs. Name one, such as {one}.")
        if path.suffix.lower() == ".zip" and not os.path.exists(path):  # noqa: PTH110
            raise InputError(f"There is no file {path}.{suggest(path, map(str, path.parent.glob('*.zip')))}")
        if not is_run(path):
            nearby = [
                str(path.with_name(other.parent.name)) for other in path.parent.glob(f"*/{MANIFEST}") if path.name
            ]
            raise InputError(f"{path} is not a run: a folder that `rlcli train` made.{suggest(path, nearby)}")
        if path.is_symlink():
            # runs/latest may point elsewhere a moment from now.
            path = path.parent / path.readlink()
        try:
            data = json.loads((path / MANIFEST).read_bytes())
            if data["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} has format {data['format_version']}, from a newer rlcli. Upgrade to open it.")
            return cls(path, Manifest.model_validate(data))
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{path / MANIFEST} is damaged, or is not rlcli's.") from error

    def update(self, **changes: object) -> None:
        self.manifest = self.manifest.model_copy(update=changes)
        files.write_text(self.path / MANIFEST, self.manifest.model_dump_json(indent=2) + "\n")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The system frees the lock when its process dies, so a killed run is never left locked."""
    files.make_folder(path)
    lock = FileLock(path / LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another process is training {path}. Wait for it, or stop it.") from None
    try:
        for leftover in list(path.rglob(f"{files.PARTIAL_PREFIX}*")):
            shutil.rmtree(leftover, ignore_errors=True)
        yield
    finally:
        lock.release()


def as_folder_name(name: str) -> str:
    return re.sub(r"[^-\w]+", "-", name).strip("-")[:60] or "run"


def new_folder(name: str) -> Path:
    files.make_folder(DEFAULT_PARENT)
    stem = f"{as_folder_name(name)}-{datetime.now():%Y%m%d-%H%M%S}"
    path, number = DEFAULT_PARENT / stem, 1
    while True:
        try:
            path.mkdir()
        except FileExistsError:
            number += 1
            path = DEFAULT_PARENT / f"{stem}-{number}"
        else:
            return path


def point_latest_at(path: Path) -> None:
    latest, temporary = path.with_name("latest"), path.with_name(f".latest-{path.name}")
    # Not every file system has links, and something of the user's own called `latest` must stay.
    with suppress(OSError):
        if latest.is_symlink() or not latest.exists():
            temporary.symlink_to(path.name, target_is_directory=True)
            temporary.replace(latest)


def refuse_foreign_folder(path: Path) -> None:
    """A new run needs an empty folder, or one that holds only what a killed start left."""
    names = {entry.name for entry in path.iterdir()} if path.is_dir() else set()
    names = {name for name in names if not name.startswith(files.PARTIAL_PREFIX)}
    if EXPERIMENT in names:
        raise InputError(f"{path} holds several runs. Add --seeds N, or name another folder for a single one.")
    if names and not is_run(path) and not (LOCK in names and names <= {LOCK, *_CONTENTS}):
        raise InputError(f"{path} holds other files, and is not a run. Name a new or empty folder.")


@contextmanager
def making_way(path: Path) -> Iterator[None]:
    """Sets the folder's run aside, and puts it back if the block fails before its new run has a checkpoint.

    Whatever else the user has put in the folder stays.
    """
    aside, was_run = path / f"{files.PARTIAL_PREFIX}replaced", is_run(path)
    move_run(path, aside / "old")
    try:
        yield
    except BaseException:
        if was_run and not (path / "checkpoints" / "last").exists():
            move_run(path, aside / "new")
            move_run(aside / "old", path)
        raise
    finally:
        shutil.rmtree(aside, ignore_errors=True)


def move_run(source: Path, target: Path) -> None:
    for name in _CONTENTS:
        if (source / name).exists():
            target.mkdir(parents=True, exist_ok=True)
            (source / name).rename(target / name)
