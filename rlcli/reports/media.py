"""Videos and robustness maps for a report's page."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rlcli.errors import InputError, UntrustedError
from rlcli.recipe.axes import Axis
from rlcli.recipe.evaluation import MAIN_SCENARIO
from rlcli.reports.figures import COLOURS
from rlcli.reports.reading import Entry, Pool
from rlcli.reports.report import Report
from rlcli.runs.observer import Observer
from rlcli.runs.robustness import RobustnessMap
from rlcli.runs.saved import SavedPolicy

TYPES = {".mp4": "video/mp4", ".gif": "image/gif", ".png": "image/png", ".svg": "image/svg+xml"}
_MOST_BYTES = 100 * 2**20


@dataclass(frozen=True)
class Medium:
    caption: str
    type: str
    content: bytes


def _shown(report: Report) -> list[Pool]:
    return [pool for pools in report.tasks.values() for pool in pools[: len(COLOURS)]]


def found_in_runs(report: Report, observer: Observer) -> list[Medium]:
    """For each recipe, the first of each name that the user has saved in its runs' folders."""
    media, room = [], _MOST_BYTES
    for pool in _shown(report):
        paths = {path.name: (entry, path) for entry in reversed(pool.entries) for path in entry.path.iterdir()}
        for name, (entry, path) in sorted(paths.items()):
            # A link in someone else's run could put any of this user's files into the page.
            if path.suffix.lower() not in TYPES or path.is_symlink() or not path.is_file():
                continue
            if (size := path.stat().st_size) > room:
                observer.note(f"{entry.shown}/{name} is left out: a page holds {_MOST_BYTES // 2**20} MiB of media.")
                continue
            room -= size
            caption = f"{report.title_of(pool)}, seed {entry.seed}: {name}"
            media.append(Medium(caption, TYPES[path.suffix.lower()], path.read_bytes()))
    return media


def played(report: Report, film: bool, axes: Sequence[Axis], trust_code: bool, observer: Observer) -> list[Medium]:
    """A film of each recipe's median run, and a map of the mean of its runs."""
    from rlcli.runs.playing import evaluate

    def play(entry: Entry, episodes: int | None, axes: Sequence[Axis], video: Path | None) -> RobustnessMap | None:
        saved = SavedPolicy(entry.path, "last", None, trust_code, observer)
        try:
            trial = saved.trial((), MAIN_SCENARIO if video else None, axes)
        except UntrustedError:
            raise
        except InputError as error:
            raise InputError(
                f"{entry.shown} cannot be played so. Leave it out of this report.", *error.problems
            ) from None
        return evaluate(saved, trial, episodes, None, video, False, None).map

    media = []
    with tempfile.TemporaryDirectory() as scratch:
        for pool in _shown(report):
            if film:
                median = pool.entries[np.argsort(pool.returns())[(len(pool.entries) - 1) // 2]]
                play(median, 1, (), path := Path(scratch, "film.mp4"))
                caption = f"{report.title_of(pool)}: its median run, seed {median.seed}"
                media.append(Medium(caption, TYPES[".mp4"], path.read_bytes()))
            if axes:
                maps = [found for entry in pool.entries if (found := play(entry, None, axes, None))]
                means = np.array([found.return_mean for found in maps])
                spread = means.std(0) if len(maps) > 1 else maps[0].return_std
                joined = RobustnessMap(list(axes), means.mean(0), spread, sum(found.unstable for found in maps))
                joined.plot(path := Path(scratch, "map.svg"), pool.task)
                caption = f"{report.title_of(pool)}: the mean of {len(maps)} run{'s' * (len(maps) > 1)}"
                caption += f". MuJoCo went unstable in {joined.unstable} episodes" * bool(joined.unstable)
                media.append(Medium(caption, TYPES[".svg"], path.read_bytes()))
    return media
