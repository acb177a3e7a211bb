"""The trials that the model learner and E3 take to do as well as the teacher, on the same field."""

import tempfile
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import Any

import gymnasium as gym
import numpy as np

import rlcli
from benchmarks.tables import show
from rlcli.policies.snapshot import Snapshot
from rlcli.recipe.loading import load_recipe
from rlcli.runs.observer import Observer
from rlcli_plugins.tabular.reading import read_table

TEACHER = "gridworld-policy-iteration"
# A method succeeds once its saved policy's exact expected return is this share of the teacher's, on every seed.
SHARE = 0.95
E3_STEPS, LEARNER_ITERATIONS = 200_000, 200


def saved(run: Path, name: str) -> np.ndarray:
    return Snapshot.read(run / "checkpoints/last/policy.safetensors").weights[name].numpy()


class Field:
    def __init__(self, teacher: Path) -> None:
        written: Any = load_recipe(TEACHER).document["environment"]
        env = gym.make(f"rlcli.tasks:{written['id']}", **written["kwargs"])
        self.table, self.limit = read_table(env.unwrapped), env.spec and env.spec.max_episode_steps
        rlcli.train(TEACHER, out=teacher, observer=Observer())
        self.teachers_return = self.exact_return(teacher)

    def exact_return(self, run: Path) -> float:
        return float(self.table.visits(saved(run, "choices"), 1.0, self.limit) @ self.table.reward)


class Watcher(Observer):
    """Scores each checkpoint on the true model, which costs the learner no trial and tells it nothing."""

    def __init__(self, field: Field, run: Path) -> None:
        self.field, self.run = field, run
        self.trials, self.share = 0, 0.0

    def logged(self, row: dict[str, Any]) -> None:
        self.trials = row["episodes"]

    def checkpointed(self) -> None:
        self.share = self.field.exact_return(self.run) / self.field.teachers_return
        if self.share >= SHARE:
            raise KeyboardInterrupt


def trials_needed(field: Field, written: dict[str, Any]) -> int | None:
    watched = {"log_every": 1, "checkpoint_every": 1, "threads": 1, "evaluation": {"every": 0, "episodes": 1}}
    with tempfile.TemporaryDirectory() as folder:
        watcher = Watcher(field, Path(folder))
        try:
            rlcli.train(written | watched, out=Path(folder), observer=watcher)
        except KeyboardInterrupt:
            if watcher.share < SHARE:
                raise
    return watcher.trials if watcher.share >= SHARE else None


def _row(label: str, needed: list[int | None], shown: int) -> bool:
    own = [trials for trials in needed if trials is not None]
    means = (f"{fmean(own):.0f}", f"{shown + fmean(own):.0f}") if len(own) == len(needed) else ("fails", "fails")
    show(label, ", ".join("never" if trials is None else str(trials) for trials in needed), shown, *means)
    return len(own) == len(needed)


def compare_trials(seeds: range, folder: Path) -> None:
    field, name = Field(teacher := folder / "teacher"), "gridworld-learned-model"
    print(f"\nThe teacher's exact return is {field.teachers_return:.3f}.")
    show("method", "own trials, by seed", "the teacher's", "own, mean", "all, mean", heading=True)
    shown: Any = load_recipe(name).document["demonstrations"]
    learner = {
        "extends": name,
        "demonstrations": {"expert": str(teacher)},
        "algorithm": {"iterations": LEARNER_ITERATIONS},
    }
    _row("`model: learned`", [trials_needed(field, learner | {"seed": seed}) for seed in seeds], shown["episodes"])
    for tries in count(1):
        explorer = {"extends": "gridworld-e3", "steps": E3_STEPS, "algorithm": {"known_after": tries}}
        needed = [trials_needed(field, explorer | {"seed": seed}) for seed in seeds]
        if _row(f"`e3`, `known_after: {tries}`", needed, 0) or tries * field.table.n_states > E3_STEPS:
            return
