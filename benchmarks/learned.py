"""Times BC and GAIL beside imitation's own trainers, and TRPO with and without VIME."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import rlcli
from benchmarks.processes import Command, in_alternation, seconds_cell, typical
from benchmarks.tables import show
from rlcli.recipe.loading import find_recipe
from rlcli.runs.launching import expert_policy
from rlcli.runs.observer import Observer

_TRAIN: Command = [sys.executable, "-m", "rlcli", "train"]
_ONE_EPISODE: Command = ["--set", "evaluation={episodes: 1, every: 0}"]
_BC = {"name": "bc", "batch_size": 32, "learning_rate": 1e-3, "validation": 0}
_GAIL = {
    "algorithm": {"name": "ppo", "n_steps": 256, "batch_size": 256},
    "reward": {"name": "gail", "net_arch": [64, 64], "batch_size": 256, "updates": 10, "gradient_penalty": 0},
    "steps": 131_072,
}
# Each task's expert, and the epochs that give about 10,000 minibatches.
_TASKS = {"Pendulum-v1": ("pendulum-sac", 80), "Hopper-v5": ("hopper-ppo", 16)}


def _compare(label: str, commands: list[Command], repeats: int) -> None:
    ours, other = in_alternation(commands, repeats)
    peaks = " / ".join(f"{max(cost.peak_megabytes for cost in side):.0f}" for side in (ours, other))
    show(label, seconds_cell(ours), seconds_cell(other), f"{typical(other) / typical(ours):.2f}x", peaks)


def learned(repeats: int) -> None:
    show("job", "rlcli, s", "imitation, s", "speed", "peak MB", heading=True)
    with tempfile.TemporaryDirectory() as folder:
        for task, (expert, epochs) in _TASKS.items():
            shown, file = Path(folder, f"{expert}.npz"), Path(folder, "recipe.json")
            rlcli.record(expert_policy(find_recipe(expert), False, Observer()).parents[2], shown, episodes=20)
            jobs: dict[str, Any] = {"bc": {"algorithm": _BC | {"n_epochs": epochs}}, "gail": _GAIL}
            for name, keys in jobs.items():
                environment = {"id": task, "n_envs": 1 if name == "bc" else 8}
                file.write_text(json.dumps({"environment": environment, "demonstrations": str(shown)} | keys))
                theirs: Command = [sys.executable, Path(__file__).with_name("in_imitation.py"), file]
                _compare(f"`{name}`, {task}", [[*_TRAIN, file, *_ONE_EPISODE], theirs], repeats)
    show("job", "without VIME, s", "with, s", "time", "peak MB", heading=True)
    for recipe in ("mountaincar-vime", "halfcheetah-vime"):
        curious: Command = [*_TRAIN, recipe, *_ONE_EPISODE, "--set", "steps=200_000"]
        _compare(f"`{recipe}`", [[*curious, "--set", "reward.bonuses=[]"], curious], repeats)
