"""Comparing, packing and reproducing experiments, and importing RL Zoo's."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rlcli.api.arguments import PathLike, Warner, options_of
from rlcli.errors import InputError
from rlcli.experiments import packing
from rlcli.experiments.packing import Packed
from rlcli.recipe.axes import parse_axes
from rlcli.runs.observer import Observer
from rlcli.runs.opening import opened

if TYPE_CHECKING:
    from rlcli.experiments.reproduction import Reproduction
    from rlcli.reports.report import Report
    from rlcli.zoo.importing import Imported


def report(
    runs: PathLike | Sequence[PathLike],
    out: PathLike | None = None,
    *,
    figure: str | None = None,
    video: bool = False,
    map: Sequence[str] = (),
    force: bool = False,
    trust_code: bool = False,
    observer: Observer | None = None,
) -> "Report":
    """Compares runs, folders of them and bundles. The suffix of `out` chooses a page, a table or a figure."""
    from rlcli.reports import writing

    paths = [Path(run) for run in ([runs] if isinstance(runs, str | os.PathLike) else runs)]
    target = None if out is None else Path(out)
    return writing.report(paths, target, figure, video, parse_axes(map), force, trust_code, observer or Warner())


def pack(run: PathLike, out: PathLike, *, force: bool = False, observer: Observer | None = None) -> Packed:
    """Writes a finished run, or a folder of them, as one .zip that holds all that training it again needs."""
    with opened(Path(run)) as path:
        return packing.pack(path, Path(out), force, observer or Warner())


def reproduce(
    run: PathLike,
    *,
    seeds: int | None = None,
    out: PathLike | None = None,
    or_resume: bool = False,
    force: bool = False,
    jobs: int | None = None,
    ray: str | None = None,
    trust_code: bool = False,
    observer: Observer | None = None,
) -> "Reproduction":
    """Trains a run, a folder of them or a bundle again. The result's `verdict` says whether it came out the same."""
    from rlcli.experiments import reproduction

    options = options_of(observer, out, or_resume=or_resume, force=force, jobs=jobs, ray=ray, trust_code=trust_code)
    if options.out and Path(run).resolve().is_relative_to(options.out.resolve()):
        raise InputError(f"--out holds {run} itself. Name another folder.")
    with opened(Path(run)) as path:
        return reproduction.reproduce(path, str(run), seeds, options)


def import_zoo(file: PathLike, env: str, out: PathLike, *, algo: str | None = None, force: bool = False) -> "Imported":
    """Writes one entry of an RL Zoo hyperparameter file as a recipe."""
    from rlcli.zoo import importing

    return importing.import_zoo(Path(file), env, Path(out), algo, force)
