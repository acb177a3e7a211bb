"""The functions that Python programs call, and that the commands are built on."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rlcli import files
from rlcli.errors import InputError
from rlcli.experiments import packing, sweeping
from rlcli.experiments.experiment import Options, checked, resume_all, run_groups
from rlcli.experiments.folders import is_experiment
from rlcli.experiments.jobs import Outcome
from rlcli.experiments.packing import Packed, finished_runs
from rlcli.experiments.points import points_of
from rlcli.experiments.results import grouped
from rlcli.recipe.axes import parse_axes
from rlcli.recipe.loading import Overrides, RecipeSource, as_texts, load_recipe
from rlcli.runs import exporting, launching
from rlcli.runs.observer import Observer
from rlcli.runs.opening import opened, zip_in
from rlcli.runs.robustness import PLOT_SUFFIXES
from rlcli.runs.saved import SavedPolicy
from rlcli.runs.scores import Result

if TYPE_CHECKING:
    from rlcli.experiments.reproduction import Reproduction
    from rlcli.policies.policy import Policy
    from rlcli.policies.reward import LearnedReward
    from rlcli.reports.report import Report
    from rlcli.zoo.importing import Imported

PathLike = str | os.PathLike[str]


class _Warning(Observer):
    def note(self, text: str) -> None:
        warnings.warn(text, stacklevel=2)


def _options(observer: Observer | None, out: PathLike | None = None, **flags: Any) -> Options:
    return Options(None if out is None else Path(out), observer=observer or _Warning(), **flags)


def _with_seeds(overrides: Overrides, seeds: int | Sequence[int] | None) -> Overrides:
    if seeds is None:
        return overrides
    return [*as_texts(overrides), *as_texts({"seeds": list(seeds) if isinstance(seeds, Sequence) else seeds})]


def train(
    recipe: RecipeSource,
    *,
    overrides: Overrides = (),
    seeds: int | Sequence[int] | None = None,
    out: PathLike | None = None,
    or_resume: bool = False,
    force: bool = False,
    jobs: int | None = None,
    ray: str | None = None,
    index: int | None = None,
    track: Sequence[str] = (),
    trust_code: bool = False,
    observer: Observer | None = None,
) -> Any:
    """Trains a recipe: a path, a bundled name or a dict. `overrides` is such as `{"algorithm.gamma": 0.98}`.

    Returns a `Result`, or for several seeds `Results`.
    """
    where = {"jobs": jobs, "ray": ray, "index": index, "track": track}
    options = _options(observer, out, or_resume=or_resume, force=force, trust_code=trust_code, **where)
    loaded = load_recipe(recipe, _with_seeds(overrides, seeds))
    if loaded.document.get("seeds") is not None:
        (group,) = checked({"": loaded}, options)
        return run_groups(group.pipeline.header.name, [group], options)
    if ray or jobs or index is not None:
        raise InputError("--jobs, --ray and --index are for several runs. Add --seeds N.")
    return options.start(loaded)


def resume(
    run: PathLike,
    *,
    overrides: Overrides = (),
    jobs: int | None = None,
    ray: str | None = None,
    track: Sequence[str] = (),
    trust_code: bool = False,
    observer: Observer | None = None,
) -> Any:
    """Trains a stopped run, or a folder of them, to the end. `overrides={"steps": n}` adds a stage to a run."""
    options = _options(observer, jobs=jobs, ray=ray, track=track, trust_code=trust_code)
    if zip_in(Path(run)):
        raise InputError(f"{run} holds no checkpoint to resume. Start a recipe from its policy, with `init`.")
    if not is_experiment(Path(run)):
        if ray or jobs:
            raise InputError(f"--jobs and --ray are for several runs, and {run} is not a folder of them.")
        return launching.resume(
            Path(run), overrides, trust_code=trust_code, observer=options.observer, track=options.track
        )
    if overrides:
        raise InputError(f"{run} holds several runs, which resume as they were. To use --set, name one of them.")
    return resume_all(Path(run), options)


def sweep(
    recipe: RecipeSource,
    *,
    overrides: Overrides = (),
    seeds: int | Sequence[int] | None = None,
    out: PathLike | None = None,
    or_resume: bool = False,
    force: bool = False,
    jobs: int | None = None,
    ray: str | None = None,
    index: int | None = None,
    track: Sequence[str] = (),
    trust_code: bool = False,
    observer: Observer | None = None,
) -> Any:
    """Runs a recipe's `sweep` section. Returns `Swept`, or with `index` that one run's `Result`."""
    where = {"jobs": jobs, "ray": ray, "index": index, "track": track}
    options = _options(observer, out, or_resume=or_resume, force=force, trust_code=trust_code, **where)
    return sweeping.sweep(points_of(recipe, _with_seeds(overrides, seeds)), options)


def evaluate(
    run: PathLike,
    *,
    episodes: int | None = None,
    seed: int | None = None,
    overrides: Overrides = (),
    scenario: str | None = None,
    checkpoint: str = "last",
    stage: str | None = None,
    video: PathLike | None = None,
    watch: bool = False,
    points: bool = False,
    demonstration: PathLike | None = None,
    draws: PathLike | None = None,
    map: Sequence[str] = (),
    plot: PathLike | None = None,
    force: bool = False,
    trust_code: bool = False,
    observer: Observer | None = None,
) -> Any:
    """Scores a run's policy, and films it if asked. `map` holds one or two axes, such as `body_mass=0.5:2:7`.

    Returns a `Result`, or for a folder of runs `Results` or `Swept`.
    """
    _check_counts(episodes, seed)
    if points and not (video or watch):
        raise InputError("--points marks a film. Add --video FILE, or --watch.")
    axes = parse_axes(map)

    def of_one(path: Path) -> Result:
        saved = SavedPolicy(path, checkpoint, stage, trust_code, observer or _Warning())
        if video is not None:
            from rlcli.video.screens import VIDEO_SUFFIXES

            files.prepare_output(Path(video), VIDEO_SUFFIXES, force)
        for output, suffixes in ((draws, [".csv"]), (plot, PLOT_SUFFIXES)):
            if output is not None:
                files.prepare_output(Path(output), suffixes, force)
        trial = saved.trial(overrides, scenario, axes)
        from rlcli.runs import playing

        if plot is not None and not axes:
            from rlcli.runs.drawing import draw_policy

            draw_policy(saved, trial, Path(plot))
        film, table, shown = (None if file is None else Path(file) for file in (video, draws, demonstration))
        result = playing.evaluate(saved, trial, episodes, seed, film, watch, table, points, shown)
        if result.map and plot is not None:
            result.map.plot(Path(plot), f"{saved.card.environment}, at step {result.steps:,}")
        return result

    with opened(Path(run), trust_code) as path:
        if not is_experiment(path) or video or watch or draws or axes or plot:
            return _as_named(of_one(path), run, path)
        runs = finished_runs(path, observer or _Warning())
        results = {Path(run, name): replace(of_one(each.path), run=Path(run, name)) for name, each in runs.items()}
    return grouped(Path(run), [Outcome(name, "finished", result) for name, result in results.items()])


def _as_named(result: Result, run: PathLike, opened_as: Path) -> Result:
    return result if opened_as == Path(run) else replace(result, run=Path(run))


def record(
    run: PathLike,
    out: PathLike,
    *,
    episodes: int | None = None,
    seed: int | None = None,
    overrides: Overrides = (),
    scenario: str | None = None,
    checkpoint: str = "last",
    stage: str | None = None,
    force: bool = False,
    trust_code: bool = False,
    observer: Observer | None = None,
) -> Result:
    """Writes the policy's episodes to an .npz file, one row for each step."""
    _check_counts(episodes, seed)
    with opened(Path(run), trust_code) as path:
        saved = SavedPolicy(path, checkpoint, stage, trust_code, observer or _Warning())
        files.prepare_output(Path(out), [".npz"], force)
        trial = saved.trial(overrides, scenario)
        from rlcli.runs import playing

        return _as_named(playing.record(saved, trial, episodes, seed, Path(out)), run, path)


def export(
    run: PathLike,
    out: PathLike,
    *,
    checkpoint: str = "last",
    stage: str | None = None,
    reward: bool = False,
    without_wrappers: bool = False,
    force: bool = False,
    trust_code: bool = False,
    observer: Observer | None = None,
) -> dict[str, Any]:
    """Writes the policy as .onnx, .pt2 or an SB3 .zip, or its learned `reward`, and returns the file's description."""
    with opened(Path(run), trust_code) as path:
        saved = SavedPolicy(path, checkpoint, stage, trust_code, observer or _Warning(), for_reward=reward)
        facts = exporting.export(saved, Path(out), force, without_wrappers, reward)
    return facts if path == Path(run) else facts | {"run": str(run)}


def load(run: PathLike, *, checkpoint: str = "last", stage: str | None = None, trust_code: bool = False) -> "Policy":
    """The run's policy, whose `predict` takes a raw observation and returns the action."""
    from rlcli.policies.policy import Policy
    from rlcli.policies.snapshot import Snapshot

    with opened(Path(run), trust_code) as path:
        saved = SavedPolicy(path, checkpoint, stage, trust_code, _Warning())
        return Policy(Snapshot.read(saved.file), saved.own_imports())


def load_reward(
    run: PathLike, *, checkpoint: str = "last", stage: str | None = None, trust_code: bool = False
) -> "LearnedReward":
    """The run's learned reward, whose `predict` takes a raw observation, an action and the next observation."""
    with opened(Path(run), trust_code) as path:
        return SavedPolicy(path, checkpoint, stage, trust_code, _Warning(), for_reward=True).learned_reward()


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
    return writing.report(paths, target, figure, video, parse_axes(map), force, trust_code, observer or _Warning())


def pack(run: PathLike, out: PathLike, *, force: bool = False, observer: Observer | None = None) -> Packed:
    """Writes a finished run, or a folder of them, as one .zip that holds all that training it again needs."""
    with opened(Path(run)) as path:
        return packing.pack(path, Path(out), force, observer or _Warning())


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

    options = _options(observer, out, or_resume=or_resume, force=force, jobs=jobs, ray=ray, trust_code=trust_code)
    if options.out and Path(run).resolve().is_relative_to(options.out.resolve()):
        raise InputError(f"--out holds {run} itself. Name another folder.")
    with opened(Path(run)) as path:
        return reproduction.reproduce(path, str(run), seeds, options)


def import_zoo(file: PathLike, env: str, out: PathLike, *, algo: str | None = None, force: bool = False) -> "Imported":
    """Writes one entry of an RL Zoo hyperparameter file as a recipe."""
    from rlcli.zoo import importing

    return importing.import_zoo(Path(file), env, Path(out), algo, force)


def _check_counts(episodes: int | None, seed: int | None) -> None:
    if episodes is not None and not (isinstance(episodes, int | np.integer) and 1 <= episodes <= 1_000_000):
        raise InputError(f"The number of episodes must be from 1 to 1,000,000, not {episodes!r}.")
    if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"The seed must be a whole number from 0, not {seed!r}.")
