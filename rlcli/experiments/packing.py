"""Chooses what goes into a bundle."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlcli import files
from rlcli.errors import InputError
from rlcli.experiments import folders
from rlcli.policies.card import POLICY_FILE
from rlcli.recipe.document import flattened
from rlcli.recipe.yaml_text import parse_yaml
from rlcli.runs import folder
from rlcli.runs.bundle_files import write_bundle
from rlcli.runs.checkpoints import PROGRESS_FILE, SCORE_FILE
from rlcli.runs.folder import EVALUATIONS, EXPERIMENT, METRICS, RECIPE, Run
from rlcli.runs.observer import Observer
from rlcli.runs.standalone import standalone

# It also sets the recipe apart from the one that its maker trusts, so that a bundle's code always needs --trust-code.
_HEADING = b"# From a bundle. To train it again: rlcli reproduce BUNDLE\n"


@dataclass(frozen=True)
class Packed:
    file: Path
    runs: list[str]
    size: int

    def as_json(self) -> dict[str, Any]:
        return {"file": str(self.file), "runs": self.runs, "bytes": self.size}


def finished_runs(path: Path, observer: Observer) -> dict[str, Run]:
    """By their names within `path`. A single run's is empty."""
    if not folders.is_experiment(path):
        if (run := Run.open(path)).manifest.status != "finished":
            raise InputError(f"{path} is not finished. Finish it with `rlcli train --resume {path}`.")
        return {"": run}
    runs = {name: Run.open(path / name) for name in folders.listed(path) if folder.is_run(path / name)}
    finished = {name: run for name, run in runs.items() if run.manifest.status == "finished"}
    if not finished:
        raise InputError(f"{path} holds no finished run. Finish them with `rlcli train --resume {path}`.")
    if others := [name for name in folders.listed(path) if name not in finished]:
        observer.note(f"Left out, since they are not finished: {', '.join(others)}.")
    return finished


def pack(path: Path, out: Path, force: bool, observer: Observer) -> Packed:
    runs = finished_runs(path, observer)
    files.prepare_output(out, [".zip"], force)
    contents = {f"{place}/{name}".lstrip("/"): x for place, run in runs.items() for name, x in _contents(run).items()}
    write_bundle(out, contents if "" in runs else contents | {EXPERIMENT: folders.listing_of(runs)})
    if folders.found_in(path, folders.SEARCH):
        observer.note("Of a search, the bundle holds the finalists, and not the trials or winner.yaml.")
    return Packed(out, [name or path.name for name in runs], out.stat().st_size)


def _contents(run: Run) -> dict[str, Path | bytes]:
    contents, kept = standalone(run), (POLICY_FILE, PROGRESS_FILE, SCORE_FILE)
    results = [
        run.path / METRICS,
        run.path / EVALUATIONS,
        *(x for n in kept for x in run.path.glob(f"checkpoints/**/{n}")),
    ]
    contents |= {
        path.relative_to(run.path).as_posix(): path for path in results if files.PARTIAL_PREFIX not in str(path)
    }
    recipe = contents[RECIPE]
    assert isinstance(recipe, bytes)
    _refuse_own_paths(run, recipe.decode(), contents)
    return contents | {RECIPE: _HEADING + recipe.removeprefix(_HEADING)}


def _refuse_own_paths(run: Run, recipe: str, contents: dict[str, Path | bytes]) -> None:
    """They would name their user, and lead nowhere on another machine."""
    home = f"{Path.home()}{os.sep}"
    for key, value in flattened(parse_yaml(recipe, RECIPE, [])).items():
        is_here = isinstance(value, str) and os.path.isabs(value) and (os.path.isfile(value) or os.path.isdir(value))  # noqa: PTH112, PTH113, PTH117
        if is_here or (len(home) > 2 and home in str(value)):
            raise InputError(f"{run.path}: {key} holds a path of this machine, {value}, which cannot go into a bundle.")
    for name, content in contents.items():
        if (
            len(home) > 2
            and name.endswith(".py")
            and isinstance(content, Path)
            and home.encode() in content.read_bytes()
        ):
            raise InputError(f"{content} names your home folder, {home}. Take that out of this copy, and pack again.")
