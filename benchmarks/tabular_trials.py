"""The trials that the model learner and E3 take to do as well as the teacher."""

import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

import rlcli
from benchmarks.tables import show
from rlcli.policies.snapshot import Snapshot
from rlcli.recipe.loading import load_recipe
from rlcli.runs.observer import Observer
from rlcli_plugins.tabular.reading import read_table

# A method succeeds once its saved policy's exact expected return is this share of the teacher's, on every seed.
SHARE = 0.95
THRESHOLDS = (1, 2, 4, 8, 16, 32, 64)
LEARNER = {"name": "value_iteration", "model": "learned", "iterations": 150, "trials": 2}


class Contest(NamedTuple):
    environment: Any
    e3_steps: int
    demonstrations: int


CONTESTS = {
    "the field": Contest(load_recipe("gridworld-policy-iteration").document["environment"], 40_000, 60),
    "FrozenLake-v1": Contest({"id": "FrozenLake-v1"}, 20_000, 5),
    "FrozenLake8x8-v1": Contest({"id": "FrozenLake8x8-v1"}, 50_000, 16),
}


def saved(run: Path, name: str) -> np.ndarray:
    return Snapshot.read(run / "checkpoints/last/policy.safetensors").weights[name].numpy()


class Judge:
    """Knows the true model. The teacher is the optimal policy."""

    def __init__(self, environment: Any, teacher: Path) -> None:
        env = gym.make(f"rlcli.tasks:{environment['id']}", **environment.get("kwargs", {}))
        self.table, self.limit = read_table(env.unwrapped), env.spec.max_episode_steps if env.spec else None
        rlcli.train({"environment": environment, "algorithm": "policy_iteration"}, out=teacher, observer=Observer())
        self.environment, self.teachers_return = environment, self.exact_return(teacher)

    def exact_return(self, run: Path) -> float:
        return float(self.table.visits(saved(run, "choices"), 1.0, self.limit) @ self.table.reward)


class Watcher(Observer):
    """Scores each checkpoint on the true model, which costs the learner no trial and tells it nothing."""

    def __init__(self, judge: Judge, run: Path) -> None:
        self.judge, self.run = judge, run
        self.trials, self.has_succeeded = [0], False

    def logged(self, row: dict[str, Any]) -> None:
        self.trials.append(row["episodes"])

    def checkpointed(self) -> None:
        self.has_succeeded = self.judge.exact_return(self.run) >= SHARE * self.judge.teachers_return
        if self.has_succeeded:
            raise KeyboardInterrupt


def trials_needed(judge: Judge, written: dict[str, Any]) -> int | None:
    """E3 is scored only now and then, so it is charged its trials up to the last score that fell short."""
    watched = {"log_every": 1, "checkpoint_every": 1, "threads": 1, "evaluation": {"every": 0, "episodes": 1}}
    with tempfile.TemporaryDirectory() as folder:
        watcher = Watcher(judge, Path(folder))
        try:
            rlcli.train(written | watched | {"environment": judge.environment}, out=Path(folder), observer=watcher)
        except KeyboardInterrupt:
            if not watcher.has_succeeded:
                raise
    return watcher.trials[-2 if written["algorithm"]["name"] == "e3" else -1] if watcher.has_succeeded else None


def _row(task: str, method: str, judge: Judge, written: dict[str, Any], seeds: range) -> bool:
    needed: list[int | None] = []
    for seed in seeds:
        if None not in needed:
            needed.append(trials_needed(judge, written | {"seed": seed}))
    own, shown = [x for x in needed if x is not None], written.get("demonstrations", {}).get("episodes", 0)
    means = (f"{fmean(own):.0f}", f"{shown + fmean(own):.0f}") if len(own) == len(needed) else ("fails", "fails")
    show(task, method, ", ".join("never" if trials is None else str(trials) for trials in needed), shown, *means)
    return len(own) == len(needed)


def compare_trials(seeds: range, folder: Path) -> None:
    """A row stops at the first seed that fails."""
    show("task", "method", "own trials, by seed", "the teacher's", "own, mean", "all, mean", heading=True)
    for task, contest in CONTESTS.items():
        judge = Judge(contest.environment, teacher := folder / task)
        shown = {"expert": str(teacher), "episodes": contest.demonstrations}
        _row(task, "`model: learned`", judge, {"demonstrations": shown, "algorithm": LEARNER}, seeds)
        for tries in THRESHOLDS:
            explorer = {"steps": contest.e3_steps, "algorithm": {"name": "e3", "known_after": tries}}
            if _row(task, f"`e3`, `known_after: {tries}`", judge, explorer, seeds):
                break
