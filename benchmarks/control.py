"""The figures of docs/control.md."""

import csv
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import typer
from safetensors.numpy import load_file
from scipy.spatial.distance import cdist

import rlcli
from benchmarks.tables import show
from rlcli.runs.observer import Observer
from rlcli.runs.state_files import read_state
from rlcli.tasks.helicopter_model import HelicopterModel, targets
from rlcli_plugins.control.fitting import Flight, Windows, fit

SEEDS = range(3)
COURSES = {"helicopter-hover": "hover", "helicopter-funnel": "nose_in", "helicopter-tail-in": "tail_in"}
TWO_SECONDS = 40


@contextmanager
def trained(recipe: dict[str, Any]) -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as folder:
        yield rlcli.train(recipe, out=Path(folder), observer=Observer())


def pilot(course: str, seed: int, steps: int = 600, **script: float) -> Any:
    environment = {"id": "rlcli/Helicopter-v0", "kwargs": {"course": course}, "max_episode_steps": steps}
    algorithm = {"name": "scripted", "script": script}
    return trained({"environment": environment, "algorithm": algorithm, "seed": seed, "evaluation": {"episodes": 20}})


def each(values: Any, digits: int = 2) -> str:
    return " / ".join(f"{value:,.{digits}f}" for value in values)


def flying() -> None:
    """The pilot flies with its usual steady hands, in the same 20 winds."""
    show("recipe", "trials", "failed flights", "mean distance, m", "the pilot's", "return", "the pilot's", heading=True)
    for name, course in (COURSES | {"helicopter-flip": "flip"}).items():
        ours, theirs = [], []
        for seed in SEEDS:
            steps = 240 if course == "flip" else 600
            with trained({"extends": name, "seed": seed}) as result, pilot(course, seed, steps) as teacher:
                ours.append(result)
                theirs.append(teacher)
        failed = sum(round(result.episodes * (1 - result.success_rate)) for result in ours)
        distances = (each(result.score.terms["distance"] for result in side) for side in (ours, theirs))
        returns = (f"{np.mean([result.return_mean for result in side]):,.0f}" for side in (ours, theirs))
        show(
            f"`{name}`",
            each((result.trials for result in ours), 0),
            f"{failed} of {20 * len(ours)}",
            *distances,
            *returns,
        )


def _flights(course: str, seed: int) -> list[Flight]:
    with pilot(course, seed, tremor=0.15) as result:
        rlcli.record(result.run, file := result.run / "flights.npz", episodes=15, observer=Observer())
        with np.load(file) as arrays:
            ends = np.flatnonzero(arrays["terminations"] | arrays["truncations"])[:-1] + 1
            names = ("observations", "actions", "next_observations")
            parts = zip(*(np.split(arrays[name].astype(float), ends) for name in names), strict=True)
            return [Flight(np.vstack([seen, following[-1:]]), taken) for seen, taken, following in parts]


def predicting() -> None:
    """Fitted to five flights, and run open-loop for two seconds from each step of ten others."""
    show("flights", "fit", "error in position, m", "in velocity, m/s", heading=True)
    for course in COURSES.values():
        model, logs = HelicopterModel(course), [_flights(course, seed) for seed in SEEDS]
        for label, lookahead in (("one step", 1), ("lagged", TWO_SECONDS)):
            found = []
            for flights in logs:
                parameters = fit(model, np.array(model.parameters, float), flights[:5], lookahead)
                errors = Windows.of(flights[5:], TWO_SECONDS, 10**6).errors(model, parameters)[-1] ** 2
                found.append(np.sqrt([errors[:3].sum(0).mean(), errors[7:10].sum(0).mean()]))
            show(f"`{course}`", label, *map(each, np.transpose(found)))


def _distances(path: np.ndarray) -> tuple[float, float]:
    """From the intended path, and from the intended place at the same moment."""
    squares = cdist(path[:600, :3], targets("nose_in")[:3, :600].T, "sqeuclidean")
    return np.sqrt(squares.min(1).mean()), np.sqrt(squares.diagonal().mean())


def aligning() -> None:
    found = []
    for seed in range(5):
        with trained({"extends": "helicopter-trajectory", "seed": seed}) as result:
            shown = read_state(result.run / "checkpoints/demonstrations/0")["observations"]["obs"].reshape(5, 600, -1)
            learned = load_file(result.run / "checkpoints/last/policy.safetensors")["actor.target"]
        found.append([_distances(learned), np.min([_distances(x) for x in shown], 0), _distances(shown.mean(0))])
    show("RMS distance, m", "from the intended path", "from the intended place at each moment", heading=True)
    for label, rows in zip(("learned", "the best of the five", "their mean"), np.swapaxes(found, 0, 1), strict=True):
        show(label, *map(each, rows.T))


def correcting() -> None:
    """The model alone plans for the task's own reward, which suits it best."""
    show("recipe", "cost, model alone", "corrected", "iterations", "trials", "failed trials", heading=True)
    for name in ("rc-car-figure-eight", "rc-car-circle", "aircraft-figure-eight"):
        found = []
        for seed in SEEDS:
            alone = {"extends": name, "seed": seed, "reward": "environment"}
            with trained(alone | {"algorithm": {"model": "known", "iterations": None}}) as plain:
                before = -plain.return_mean
            with trained({"extends": name, "seed": seed}) as result, (result.run / "metrics.csv").open() as log:
                rows = list(csv.DictReader(log))
            counts = np.diff([0, *(int(row["episodes"]) for row in rows)])
            failed = counts @ [1 - float(row["success_rate"]) for row in rows]
            found.append((before, -result.return_mean, result.steps, result.trials, failed))
        digits = [0 if "aircraft" in name else 2] * 2 + [0] * 3
        show(f"`{name}`", *map(each, np.transpose(found), digits))


def replanning() -> None:
    """Through `predict`, on an idle machine. The first step plans from nothing, and is taken before the flight."""
    with trained({"extends": "helicopter-replanning", "evaluation": {"episodes": 1}}) as result:
        policy = rlcli.load(result.run)
    env, times = gym.make("rlcli/Helicopter-v0", course="nose_in"), np.zeros((5, 600))
    for flight, step in np.ndindex(times.shape):
        if not step:
            policy.reset()
            observation = env.reset(seed=flight)[0]
        started = time.perf_counter()
        action = policy.predict(observation)
        times[flight, step] = 1000 * (time.perf_counter() - started)
        observation = env.step(action)[0]
    show("ms to replan: median", "99th percentile", "longest", "an episode's first step", heading=True)
    show(*(f"{x:.1f}" for x in (*np.percentile(times[:, 1:], [50, 99, 100]), np.median(times[:, 0]))))


def main(only: str = "") -> None:
    for part in (flying, predicting, aligning, correcting, replanning):
        if only in part.__name__:
            part()


if __name__ == "__main__":
    typer.run(main)
