"""The tabular methods: their values against a linear program's, their trials against E3's, and their memory."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import typer
from scipy import sparse
from scipy.optimize import linprog

import rlcli
from benchmarks.processes import measure
from benchmarks.tables import show
from benchmarks.tabular_trials import compare_trials, saved
from rlcli.runs.observer import Observer
from rlcli_plugins.tabular.reading import read_table
from rlcli_plugins.tabular.table import Table

GAMMA, GRID = 0.99, "rlcli/Gridworld-v0"
PLANNED = (GRID, "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4")
MODEL_FREE, BUDGETS = ("monte_carlo", "td_lambda", "sarsa", "q_learning"), (3_200, 32_000, 192_000)
SIDES = (32, 128, 256, 512)


def table_of(task: str) -> Table:
    return read_table(gym.make(f"rlcli.tasks:{task}").unwrapped)


def optimal_values(table: Table) -> np.ndarray:
    """The least values that no action's backup exceeds."""
    own = sparse.vstack([sparse.eye_array(table.n_states)] * table.n_actions)
    rewards = table.expected(table.reward).ravel()
    return linprog(np.ones(table.n_states), GAMMA * table.onward - own, -rewards, bounds=(None, None)).x


def trained(**written: Any) -> tuple[np.ndarray, np.ndarray]:
    """The values and the choices."""
    with tempfile.TemporaryDirectory() as folder:
        rlcli.train(written | {"evaluation": {"episodes": 1, "every": 0}}, out=Path(folder), observer=Observer())
        return saved(Path(folder), "action_values").max(1), saved(Path(folder), "choices")


def compare_planners() -> None:
    show("task", "`value_iteration`", "`policy_iteration`", heading=True)
    for task in PLANNED:
        best = optimal_values(table_of(task))
        found = (trained(environment=task, algorithm=name)[0] for name in ("value_iteration", "policy_iteration"))
        show(task, *(f"{np.abs(values - best).max():.0e}" for values in found))


def compare_model_free(seeds: range) -> None:
    """In each cell: the error of the start's value, and what the policy loses there. Both are means over the seeds."""
    table = table_of(GRID)
    start, best = np.argmax(table.starts), optimal_values(table)  # type: ignore[arg-type]
    show("method", *(f"{steps:,} steps" for steps in BUDGETS), heading=True)
    for name in MODEL_FREE:
        cells = []
        for steps in BUDGETS:
            runs = [trained(environment={"id": GRID, "n_envs": 32}, algorithm=name, steps=steps, seed=x) for x in seeds]
            error = np.mean([abs(values[start] - best[start]) for values, _ in runs])
            loss = np.mean([best[start] - table.visits(choices, GAMMA, None) @ table.reward for _, choices in runs])
            cells.append(f"{error:.3f} / {abs(loss):.3f}")
        show(f"`{name}`", *cells)


def compare_memory(folder: Path) -> None:
    show("states", "transitions", "peak, MB", "bytes for each further transition", "a dense model, MB", heading=True)
    peaks = []
    for side in SIDES:
        environment = {"id": "rlcli/BlockWorld-v0", "kwargs": {"size": side}}
        # The discount sets the number of sweeps, and not the memory.
        written = {"environment": environment, "algorithm": {"name": "value_iteration", "gamma": 0.9}}
        (file := folder / f"side-{side}.yaml").write_text(json.dumps(written | {"evaluation": {"episodes": 1}}))
        peaks.append(peak := measure([sys.executable, "-m", "rlcli", "train", file]).peak_megabytes)
        states, further = side**2, 16 * (side**2 - SIDES[0] ** 2)
        each = f"{(peak - peaks[0]) * 2**20 / further:.0f}" if further else ""
        show(f"{states:,}", f"{16 * states:,}", f"{peak:.0f}", each, f"{4 * 8 * states**2 / 2**20:,.0f}")


def main(only: str = "", first_seed: int = 0) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # First, since a new process inherits the peak of the one that starts it.
        if only in "memory":
            compare_memory(Path(folder))
        if only in "values":
            compare_planners()
            compare_model_free(range(first_seed, first_seed + 3))
        if only in "trials":
            compare_trials(range(first_seed, first_seed + 5), Path(folder))


if __name__ == "__main__":
    typer.run(main)
