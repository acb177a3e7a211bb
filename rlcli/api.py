"""The functions that Python programs call, and that the commands are built on."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rlcli import files
from rlcli.errors import InputError
from rlcli.recipe.axes import parse_axes
from rlcli.recipe.loading import Overrides, RecipeSource
from rlcli.runs import exporting, launching
from rlcli.runs.observer import Observer
from rlcli.runs.robustness import PLOT_SUFFIXES
from rlcli.runs.saved import SavedPolicy
from rlcli.runs.scores import Result

if TYPE_CHECKING:
    from rlcli.policies.policy import Policy
    from rlcli.policies.reward import LearnedReward

PathLike = str | os.PathLike[str]


class _Warning(Observer):
    def note(self, text: str) -> None:
        warnings.warn(text, stacklevel=2)


def train(
    recipe: RecipeSource,
    *,
    overrides: Overrides = (),
    out: PathLike | None = None,
    or_resume: bool = False,
    force: bool = False,
    trust_code: bool = False,
    observer: Observer | None = None,
) -> Result:
    """Trains a recipe: a path, a bundled name or a dict. `overrides` is such as `{"algorithm.gamma": 0.98}`."""
    folder, observer = None if out is None else Path(out), observer or _Warning()
    return launching.start(
        recipe, overrides, folder, or_resume=or_resume, force=force, trust_code=trust_code, observer=observer
    )


def resume(
    run: PathLike, *, overrides: Overrides = (), trust_code: bool = False, observer: Observer | None = None
) -> Result:
    """Trains a stopped run to its end. With `overrides={"steps": n}`, adds a stage to a finished one."""
    return launching.resume(Path(run), overrides, trust_code=trust_code, observer=observer or _Warning())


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
    draws: PathLike | None = None,
    map: Sequence[str] = (),
    plot: PathLike | None = None,
    force: bool = False,
    trust_code: bool = False,
    observer: Observer | None = None,
) -> Result:
    """Scores a run's policy, and films it if asked. `map` holds one or two axes, such as `body_mass=0.5:2:7`."""
    _check_counts(episodes, seed)
    if plot is not None and not map:
        raise InputError("--plot draws a robustness map. Give its axes with --map.")
    axes = parse_axes(map)
    saved = SavedPolicy(run, checkpoint, stage, trust_code, observer or _Warning())
    if video is not None:
        from rlcli.video.screens import VIDEO_SUFFIXES

        files.prepare_output(Path(video), VIDEO_SUFFIXES, force)
    for output, suffixes in ((draws, [".csv"]), (plot, PLOT_SUFFIXES)):
        if output is not None:
            files.prepare_output(Path(output), suffixes, force)
    trial = saved.trial(overrides, scenario, axes)
    from rlcli.runs import playing

    video, draws = (None if output is None else Path(output) for output in (video, draws))
    result = playing.evaluate(saved, trial, episodes, seed, video, watch, draws)
    if result.map and plot is not None:
        result.map.plot(Path(plot), f"{saved.card.environment}, at step {result.steps:,}")
    return result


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
    saved = SavedPolicy(run, checkpoint, stage, trust_code, observer or _Warning())
    files.prepare_output(Path(out), [".npz"], force)
    trial = saved.trial(overrides, scenario)
    from rlcli.runs import playing

    return playing.record(saved, trial, episodes, seed, Path(out))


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
    saved = SavedPolicy(run, checkpoint, stage, trust_code, observer or _Warning(), for_reward=reward)
    return exporting.export(saved, Path(out), force, without_wrappers, reward)


def load(run: PathLike, *, checkpoint: str = "last", stage: str | None = None, trust_code: bool = False) -> "Policy":
    """The run's policy, whose `predict` takes a raw observation and returns the action."""
    from rlcli.policies.policy import Policy
    from rlcli.policies.snapshot import Snapshot

    saved = SavedPolicy(run, checkpoint, stage, trust_code, _Warning())
    return Policy(Snapshot.read(saved.file), saved.own_imports())


def load_reward(
    run: PathLike, *, checkpoint: str = "last", stage: str | None = None, trust_code: bool = False
) -> "LearnedReward":
    """The run's learned reward, whose `predict` takes a raw observation, an action and the next observation."""
    return SavedPolicy(run, checkpoint, stage, trust_code, _Warning(), for_reward=True).learned_reward()


def _check_counts(episodes: int | None, seed: int | None) -> None:
    if episodes is not None and not (isinstance(episodes, int | np.integer) and 1 <= episodes <= 1_000_000):
        raise InputError(f"The number of episodes must be from 1 to 1,000,000, not {episodes!r}.")
    if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"The seed must be a whole number from 0, not {seed!r}.")
