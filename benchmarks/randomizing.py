"""What randomization and a declared task cost: `python -m benchmarks.randomizing`. Use an idle machine."""

import copy
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import mujoco
import numpy as np
import psutil
import typer

import rlcli
from benchmarks.tables import show
from rlcli.environments.batch import Batch
from rlcli.environments.building import build_task
from rlcli.runs.gate import check_recipe
from rlcli.runs.observer import Observer

_RESETS = 100_000
_SIGNALS = [
    {"parameter": "observation_noise", "set": 0.01},
    {"parameter": "action_delay", "set": {"choice": [0, 1]}},
    {"parameter": "body_mass", "scale": {"uniform": [0.6, 1.5]}},
    {"parameter": "push", "set": {"uniform": [-20, 20]}, "every": 1, "duration": 0.1},
]
_DYNAMICS = [
    {"parameter": name, "scale": {"uniform": [0.6, 1.5]}, "critic": name != "joint_damping"}
    for name in ("body_mass", "friction", "joint_damping")
]
_JOBS: dict[str, tuple[str, dict[str, Any]]] = {
    "`hopper-ppo` with masses, friction and damping": ("hopper-ppo", {"steps": 60_000, "randomization": _DYNAMICS}),
    "`hopper-ppo` with masses, noise, delay and pushes": ("hopper-ppo", {"steps": 60_000, "randomization": _SIGNALS}),
    "`quadruped-walk`": ("quadruped-walk", {"steps": 60_000}),
}


def _ratios(first: Callable[[], float], second: Callable[[], float], repeats: int) -> tuple[float, float, str]:
    """In alternation, since the machine's speed drifts."""
    pairs = [(first(), second()) if turn % 2 else (second(), first())[::-1] for turn in range(repeats)]
    ratios = [later / earlier for earlier, later in pairs]
    spread = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    return median(pair[0] for pair in pairs), median(pair[1] for pair in pairs), spread


def _training_rate(recipe: str, changes: dict[str, Any]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        changes = changes | {"evaluation": {"every": 0, "episodes": 1}}
        rlcli.train(recipe, overrides=changes, out=folder, observer=Observer())
        steps, seconds, *_ = Path(folder, "metrics.csv").read_text().splitlines()[-1].split(",")
    return int(steps) / float(seconds)


def throughput(repeats: int) -> None:
    show("training", "steps/s without", "with randomization", "share", heading=True)
    for label, (recipe, changes) in _JOBS.items():
        plain = partial(_training_rate, recipe, changes | {"randomization": []})
        without, varied, share = _ratios(plain, partial(_training_rate, recipe, changes), repeats)
        show(label, f"{without:,.0f}", f"{varied:,.0f}", share)


def _tasks(recipe: str, count: int, **changes: Any) -> list[Any]:
    pipeline = check_recipe(recipe, changes)
    stage = pipeline.stages[0].settings
    return [build_task(stage.environment, pipeline.imports, stage.randomization) for _ in range(count)]


def _stepping(copies: int, threads: int, repeats: int) -> tuple[float, float, str]:
    """Both sides take the same actions from the same states, with no episode ending."""
    tasks = _tasks("quadruped-walk", copies, randomization=[], environment={"terminate": "time < 0"})
    batch, robot, pool = Batch(tasks, 0, 0, threads), tasks[0].env.unwrapped.robot, ThreadPoolExecutor(threads)
    actions = np.random.default_rng(0).uniform(-0.4, 0.4, (4000 // copies, copies, 12)).astype(np.float32)
    batch.reset()
    # Without the sensors that the expressions read.
    model = copy.copy(robot.model)
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
    starts = [copy.copy(task.env.unwrapped.data) for task in tasks]

    def declared() -> float:
        batch.reset()
        started = time.perf_counter()
        for action in actions:
            batch.step(action)
        return 1e6 * (time.perf_counter() - started) / actions[..., 0].size

    def bare() -> float:
        datas, controls = list(map(copy.copy, starts)), robot.offsets + robot.scales * actions

        def simulate(row: np.ndarray, first: int) -> None:
            for data, control in zip(datas[first::threads], row[first::threads], strict=True):
                data.ctrl[:] = control
                mujoco.mj_step(model, data, robot.substeps)

        started = time.perf_counter()
        for row in controls:
            others = [pool.submit(simulate, row, first) for first in range(1, threads)]
            simulate(row, 0)
            for other in others:
                other.result()
        return 1e6 * (time.perf_counter() - started) / actions[..., 0].size

    return _ratios(bare, declared, 2 * repeats + 1)


def stepping(repeats: int) -> None:
    show("copies", "threads", "bare MuJoCo, µs", "`quadruped-walk`, µs", "time", heading=True)
    for copies, threads in ((8, 1), (64, 1), (64, 2), (256, 2)):
        bare, declared, ratio = _stepping(copies, threads, repeats)
        show(copies, threads, f"{bare:.0f}", f"{declared:.0f}", ratio)


def memory() -> None:
    show("task", "MB after 1,000 resets", f"after {_RESETS:,}", "µs for a reset", heading=True)
    sizes = [{"parameter": "geom_size", "scale": {"uniform": [0.8, 1.2]}}]
    jobs: dict[str, tuple[str, dict[str, Any]]] = {
        "`hopper-robust`": ("hopper-robust", {}),
        "`quadruped-walk`": ("quadruped-walk", {}),
        "Hopper with `geom_size`": ("hopper-ppo", {"randomization": sizes}),
    }
    for label, (recipe, changes) in jobs.items():
        (task,), megabytes, started = _tasks(recipe, 1, **changes), [], time.perf_counter()
        for seed in range(1, _RESETS + 1):
            task.reset(seed)
            if seed in (1000, _RESETS):
                megabytes.append(f"{psutil.Process().memory_info().rss / 2**20:.1f}")
        show(label, *megabytes, f"{1e6 * (time.perf_counter() - started) / _RESETS:.0f}")


def main(only: str = "", repeats: int = 4) -> None:
    for name, part in (
        ("throughput", partial(throughput, repeats)),
        ("stepping", partial(stepping, repeats)),
        ("memory", memory),
    ):
        if only in name:
            part()


if __name__ == "__main__":
    typer.run(main)
