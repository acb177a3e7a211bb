"""Scores, films and records a saved policy."""

from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rlcli import files
from rlcli.environments.facts import probe
from rlcli.environments.formats import ObservationFormat
from rlcli.errors import InputError, SettingError
from rlcli.machine import total_memory
from rlcli.policies.policy import Policy
from rlcli.policies.reward import LearnedReward
from rlcli.policies.snapshot import Snapshot
from rlcli.recipe.demonstrations import DemonstrationSettings
from rlcli.recipe.evaluation import MAIN_SCENARIO
from rlcli.runs.draws import write_draws
from rlcli.runs.episodes import Player, Transition
from rlcli.runs.robustness import RobustnessMap
from rlcli.runs.saved import SavedPolicy, Trial
from rlcli.runs.scores import Result
from rlcli.seeding import Stream

# Filming is slow, so a long evaluation is not filmed to its end unless the user gave the number of episodes.
FILMED_BY_DEFAULT = 2


def _one_demonstration(file: Path, trial: Trial) -> dict[str, np.ndarray]:
    from rlcli.demonstrations.reading import read_demonstrations

    task = probe(next(iter(trial.conditions.values())).environment, trial.imports)
    try:
        visible = replace(task, observations=task.observations.visible())
        episodes = read_demonstrations(
            DemonstrationSettings(path=str(file)), visible, trust_code=False, memory=total_memory()
        )
    except SettingError as error:
        raise InputError(f"--demonstration: {error}") from None
    if len(episodes.lengths) != 1:
        raise InputError(f"--demonstration takes one episode, and {file} has {len(episodes.lengths):,}.")
    return episodes.observations


def _player(saved: SavedPolicy, trial: Trial, seed: int | None, demonstration: Path | None = None) -> Player:
    snapshot = Snapshot.read(saved.file)
    policy, deterministic = Policy(snapshot, trial.imports), trial.evaluation.deterministic
    if not deterministic and not policy.graph.settings.stochastic:
        raise InputError(f"evaluation.deterministic: a policy trained by {policy.graph.settings.name} cannot sample.")
    if demonstration:
        policy.require_demonstrable()
        policy.show(_one_demonstration(demonstration, trial))
    seed, reward = trial.seed if seed is None else seed, LearnedReward(snapshot) if snapshot.card.reward else None
    return Player(policy, trial.imports, seed, deterministic, saved.observer, reward=reward)


def evaluate(
    saved: SavedPolicy,
    trial: Trial,
    episodes: int | None,
    seed: int | None,
    video: Path | None,
    watch: bool,
    draws: Path | None,
    points: bool = False,
    demonstration: Path | None = None,
) -> Result:
    """A film shows the first of the trial's conditions."""
    player, count = _player(saved, trial, seed, demonstration), episodes or trial.evaluation.episodes
    filmed = count if episodes or watch else min(count, FILMED_BY_DEFAULT)
    screen: Any = nullcontext()
    if video or watch:
        from rlcli.runs.overlay import PointMarks
        from rlcli.video.screens import filming

        screen = filming(video, watch, PointMarks(player.policy) if points else None)
    drawn: dict[str, list[Any]] = {name: [] for name in trial.conditions}
    players = {name: replace(player, on_draws=drawn[name].append) if draws else player for name in drawn}
    conditions = trial.conditions
    if count < trial.evaluation.episodes:
        # A claim is about a mean, which fewer episodes than its recipe's would miss or meet by chance.
        conditions = {name: replace(condition, expect=None) for name, condition in conditions.items()}
    (first, condition), *others = conditions.items()
    with screen as film:
        scores = {first: players[first].score(first, condition, count, film, filmed if film else 0)}
    scores |= {name: players[name].score(name, condition, count) for name, condition in others}
    if MAIN_SCENARIO in scores:
        scores[MAIN_SCENARIO].training_return = saved.training_return
    if draws:
        write_draws(draws, scores, drawn)
    found = _mapped(replace(player, reward=None), trial, count) if trial.axes else None
    return Result(saved.run.path, saved.card.stage, saved.card.step, scores, saved.exact, map=found)


def _mapped(player: Player, trial: Trial, count: int) -> RobustnessMap:
    total, shape = len(trial.cells), [len(axis.values) for axis in trial.axes]
    scores = [player.score(f"map, {n} of {total}", cell, count) for n, cell in enumerate(trial.cells, 1)]
    means, spreads = np.transpose([(score.return_mean, score.return_std) for score in scores]).reshape(2, *shape)
    return RobustnessMap(list(trial.axes), means, spreads, sum(score.unstable for score in scores))


def record(saved: SavedPolicy, trial: Trial, episodes: int | None, seed: int | None, out: Path) -> Result:
    columns: dict[str, list[Any]] = defaultdict(list)
    observations = saved.card.observations

    def keep(step: Transition) -> None:
        row = _named("observations", step.observation, observations) | {"actions": step.action, "rewards": step.reward}
        row |= _named("next_observations", step.next_observation, observations)
        for name, value in (row | {"terminations": step.terminated, "truncations": step.truncated}).items():
            columns[name].append(value)

    player = replace(_player(saved, trial, seed), stream=Stream.RECORDING, on_step=keep, reward=None)
    name, condition = next(iter(trial.conditions.items()))
    score = player.score(name, replace(condition, expect=None), episodes or trial.evaluation.episodes)
    arrays: dict[str, Any] = {name: np.array(values) for name, values in columns.items()}
    with files.replacing(out) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)
    return Result(saved.run.path, saved.card.stage, saved.card.step, {name: score}, saved.exact)


def _named(name: str, observation: dict[str, np.ndarray], observations: ObservationFormat) -> dict[str, Any]:
    return {f"{name}/{key}" if observations.keyed else name: value for key, value in observation.items()}
