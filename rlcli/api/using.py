"""The functions that use a trained policy."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rlcli import files
from rlcli.api.arguments import PathLike, Warner
from rlcli.errors import InputError
from rlcli.experiments.folders import is_experiment
from rlcli.experiments.jobs import Outcome
from rlcli.experiments.packing import finished_runs
from rlcli.experiments.results import grouped
from rlcli.recipe.axes import parse_axes
from rlcli.recipe.loading import Overrides
from rlcli.runs import exporting
from rlcli.runs.observer import Observer
from rlcli.runs.opening import opened
from rlcli.runs.robustness import PLOT_SUFFIXES
from rlcli.runs.saved import SavedPolicy
from rlcli.runs.scores import Result

if TYPE_CHECKING:
    from rlcli.policies.policy import Policy
    from rlcli.policies.reward import LearnedReward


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
        saved = SavedPolicy(path, checkpoint, stage, trust_code, observer or Warner())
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
        runs = finished_runs(path, observer or Warner())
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
        saved = SavedPolicy(path, checkpoint, stage, trust_code, observer or Warner())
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
        saved = SavedPolicy(path, checkpoint, stage, trust_code, observer or Warner(), for_reward=reward)
        facts = exporting.export(saved, Path(out), force, without_wrappers, reward)
    return facts if path == Path(run) else facts | {"run": str(run)}


def load(run: PathLike, *, checkpoint: str = "last", stage: str | None = None, trust_code: bool = False) -> "Policy":
    """The run's policy, whose `predict` takes a raw observation and returns the action."""
    from rlcli.policies.policy import Policy
    from rlcli.policies.snapshot import Snapshot

    with opened(Path(run), trust_code) as path:
        saved = SavedPolicy(path, checkpoint, stage, trust_code, Warner())
        return Policy(Snapshot.read(saved.file), saved.own_imports())


def load_reward(
    run: PathLike, *, checkpoint: str = "last", stage: str | None = None, trust_code: bool = False
) -> "LearnedReward":
    """The run's learned reward, whose `predict` takes a raw observation, an action and the next observation."""
    with opened(Path(run), trust_code) as path:
        return SavedPolicy(path, checkpoint, stage, trust_code, Warner(), for_reward=True).learned_reward()


def _check_counts(episodes: int | None, seed: int | None) -> None:
    if episodes is not None and not (isinstance(episodes, int | np.integer) and 1 <= episodes <= 1_000_000):
        raise InputError(f"The number of episodes must be from 1 to 1,000,000, not {episodes!r}.")
    if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"The seed must be a whole number from 0, not {seed!r}.")
