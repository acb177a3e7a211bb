"""An experiment's folder: several runs, and the list of them."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, field_validator

from rlcli import files
from rlcli.errors import InputError
from rlcli.runs import folder
from rlcli.runs.folder import EXPERIMENT, LOCK, MANIFEST
from rlcli.runs.launching import occupied

FORMAT_VERSION = 1
SEARCH, WINNER = "search.json", "winner.yaml"


class _Listing(BaseModel):
    format_version: int = FORMAT_VERSION
    runs: list[str]

    @field_validator("runs")
    @classmethod
    def _inside(cls, names: list[str]) -> list[str]:
        if not all(map(files.stays_inside, names)):
            raise ValueError
        return names


def is_experiment(path: Path) -> bool:
    return os.path.isfile(path / EXPERIMENT)  # noqa: PTH113 (false for any unusable name)


def listed(path: Path) -> list[str]:
    try:
        listing = _Listing.model_validate_json((path / EXPERIMENT).read_bytes())
    except ValueError as error:
        raise InputError(f"{path / EXPERIMENT} is damaged, or is not rlcli's.") from error
    if listing.format_version > FORMAT_VERSION:
        raise InputError(f"{path} has format {listing.format_version}, from a newer rlcli. Upgrade to open it.")
    return listing.runs


def listing_of(names: Iterable[str]) -> bytes:
    return _Listing(runs=list(dict.fromkeys(names))).model_dump_json(indent=1).encode()


def add_to_list(path: Path, names: Iterable[str]) -> None:
    files.write_bytes(path / EXPERIMENT, listing_of([*(listed(path) if is_experiment(path) else ()), *names]))


def refuse_unusable(path: Path, or_resume: bool, force: bool) -> None:
    # Looked at before the list, which another job of the same array writes before anything else.
    has_files = path.is_dir() and any(not entry.name.startswith(files.PARTIAL_PREFIX) for entry in path.iterdir())
    if is_experiment(path):
        if not (or_resume or force):
            raise occupied(path, "runs")
    elif folder.is_run(path):
        raise InputError(f"{path} is a single run. Name another folder for several.")
    elif has_files:
        raise InputError(f"{path} holds other files. Name a new or empty folder.")


def found_in(path: Path, name: str) -> list[Path]:
    """At any depth, but not among what has been set aside."""
    return sorted(x for x in path.rglob(name) if files.PARTIAL_PREFIX not in str(x.relative_to(path)))


def own_runs(path: Path) -> list[Path]:
    """With a search's trials, and without any run that the user has put there under another name."""
    return [manifest.parent for manifest in found_in(path, f"seed-*/{MANIFEST}")]


def _move_experiment(source: Path, target: Path) -> None:
    """Whatever else the user has put in its folders stays."""
    for run in own_runs(source):
        with folder.locked(run):
            folder.move_run(run, target / run.relative_to(source))
        (run / LOCK).unlink()
    for file in (file for name in (SEARCH, WINNER, EXPERIMENT) for file in found_in(source, name)):
        (moved := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        file.rename(moved)
    for emptied in reversed(found_in(source, "*/")):
        with suppress(OSError):
            emptied.rmdir()


@contextmanager
def making_way(path: Path) -> Iterator[None]:
    """Sets the folder's runs aside, and puts them back if no new one has a checkpoint when the block ends."""
    for run in own_runs(path):
        # If another process trains one, this raises before any is moved.
        with folder.locked(run):
            pass
    aside = Path(tempfile.mkdtemp(prefix=files.PARTIAL_PREFIX, dir=path))
    _move_experiment(path, aside / "old")
    try:
        yield
    finally:
        if not found_in(path, "seed-*/checkpoints/last"):
            _move_experiment(path, aside / "new")
            _move_experiment(aside / "old", path)
        shutil.rmtree(aside, ignore_errors=True)


def runs_in(path: Path) -> Iterator[Path]:
    """A run itself, the listed runs of an experiment, started or not, or those anywhere beneath another folder."""
    if folder.is_run(path):
        yield path
    elif is_experiment(path):
        yield from (path / name for name in listed(path))
    elif os.path.isdir(path):  # noqa: PTH112
        for child in sorted(path.iterdir()):
            # runs/latest is one of its neighbours.
            yield from () if child.is_symlink() or child.name.startswith(".") else runs_in(child)
