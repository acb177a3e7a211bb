"""Times each feature through the command line and the Python API, at a small size and at ten times that."""

import json
import multiprocessing
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import typer

from benchmarks.processes import measure
from benchmarks.tables import show

RLCLI = [sys.executable, "-m", "rlcli"]
BLOCKS = "blockworld-teacher"
FUNCTIONS = {"eval": "evaluate"}
# A claim is made for a recipe's own size, and a long evaluation would hide the training.
BRIEF = {"threads": 1, "evaluation": {"episodes": 1, "every": 0}}


@dataclass(frozen=True)
class Job:
    command: str
    subject: str
    options: dict[str, Any] = field(default_factory=dict)

    def run(self) -> tuple[float, float]:
        """The CPU seconds and peak megabytes of the command."""
        before, flags = _spent(), [f"--{key}={x}" for key, x in self.options.items()]
        cost = measure([*RLCLI, self.command, self.subject, *flags])
        return _spent() - before, cost.peak_megabytes

    def call(self, folder: str) -> float:
        """The CPU seconds of the function, and of any process that it waits for."""
        import rlcli

        warnings.simplefilter("ignore")
        before = _spent()
        files = {key: Path(folder, x) for key, x in self.options.items() if key in ("out", "video")}
        getattr(rlcli, FUNCTIONS.get(self.command, self.command))(self.subject, **self.options | files)
        return _spent() - before


def _spent() -> float:
    """The CPU seconds of this process, and of the children that have ended."""
    return sum(os.times()[:4])


class Feature(NamedTuple):
    name: str
    size: int
    unit: str
    job: Callable[[int], Job]


class Inputs:
    """Makes what the jobs read, when one first needs it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def recipe(self, extends: str, **keys: Any) -> str:
        with tempfile.NamedTemporaryFile("w", suffix=".yaml", dir=self.folder, delete=False) as file:
            json.dump({"extends": extends} | BRIEF | keys, file)
        return file.name

    def training(self, extends: str, **keys: Any) -> Job:
        return Job("train", self.recipe(extends, **keys), {"out": "run"})

    def made(self, name: str, *arguments: str) -> str:
        if not (out := self.folder / name).exists():
            measure([*RLCLI, *arguments, "--out", out])
        return str(out)

    def run(self, steps: int = 5000, width: int = 64) -> str:
        sizes = [f"--set=steps={steps}", f"--set=algorithm.policy_kwargs.net_arch=[{width}, {width}]"]
        return self.made(f"run-{steps}-{width}", "train", "cartpole-ppo", *sizes)

    def teacher(self, states: int) -> str:
        return self.made(f"teacher-{states}", "train", self.recipe(BLOCKS, environment=blocks(states)))

    def recording(self, episodes: int) -> str:
        return self.made(f"{episodes}.npz", "record", self.run(), f"--episodes={episodes}")


def blocks(states: int) -> dict[str, Any]:
    """A world of about that many cells, in 64 blocks."""
    block = round(states**0.5 / 8)
    return {"kwargs": {"size": 8 * block, "block": block}}


def uses(inputs: Inputs) -> Iterator[Feature]:
    run = inputs.run

    def cloning(episodes: int) -> Job:
        recorded = {"path": inputs.recording(episodes)}
        return inputs.training("cartpole-bc", demonstrations=recorded, algorithm={"n_epochs": 1})

    yield Feature("check", 16_384, "states", lambda n: Job("check", inputs.recipe(BLOCKS, environment=blocks(n))))
    yield Feature("eval", 20, "episodes", lambda n: Job("eval", run(), {"episodes": n}))
    yield Feature("video", 1, "episodes", lambda n: Job("eval", run(), {"episodes": n, "video": "film.mp4"}))
    yield Feature("record", 20, "episodes", lambda n: Job("record", run(), {"episodes": n, "out": "shown.npz"}))
    yield Feature("export", 64, "units a layer", lambda n: Job("export", run(width=n), {"out": "policy.onnx"}))
    yield Feature("pack", 5000, "steps", lambda n: Job("pack", run(n), {"out": "run.zip"}))
    yield Feature("report", 5000, "steps", lambda n: Job("report", run(n), {"out": "page.html"}))
    yield Feature("reading demonstrations", 20, "episodes", cloning)


def methods(inputs: Inputs) -> Iterator[Feature]:
    train = inputs.training

    def planning(name: str) -> Callable[[int], Job]:
        return lambda states: train(BLOCKS, environment=blocks(states), algorithm={"name": name, "gamma": 0.99})

    def inverse(recipe: str, **reward: int) -> Callable[[int], Job]:
        def job(states: int) -> Job:
            side, block = (world := blocks(states))["kwargs"].values()
            features = [f"one_hot(obs // {side * block} * 8 + obs % {side} // {block}, 64)"]
            shown = {"expert": inputs.teacher(states), "episodes": 5}
            return train(recipe, environment=world, demonstrations=shown, reward=reward | {"features": features})

        return job

    def lasting(recipe: str, **algorithm: Any) -> Callable[[int], Job]:
        return lambda steps: train(recipe, environment={"max_episode_steps": steps}, algorithm=algorithm)

    def taught(recipe: str, **algorithm: Any) -> Callable[[int], Job]:
        return lambda episodes: train(recipe, demonstrations={"episodes": episodes}, algorithm=algorithm)

    def setting(recipe: str, key: str, **others: Any) -> Callable[[int], Job]:
        return lambda size: train(recipe, algorithm={key: size} | others)

    def seeing(images: int) -> Job:
        pose = {"name": "pose_regression", "pose": "obs['hidden_state'][2:]", "images": images, "n_epochs": 2}
        return train("reach-gps", stages=[{"name": "see", "algorithm": pose}])

    def guiding(conditions: int) -> Job:
        gps = {"name": "gps", "iterations": 2, "warmup": 1, "samples": 2, "n_batches": 50, "end_to_end": 5}
        stage = {"environment": {"conditions": conditions}, "algorithm": gps, "name": "reach"}
        return train("reach-gps", reward={"expression": "-sum(next_obs['hidden_state'][:2] ** 2)"}, stages=[stage])

    yield Feature("value_iteration", 1600, "states", planning("value_iteration"))
    yield Feature("policy_iteration", 1600, "states", planning("policy_iteration"))
    yield Feature("q_learning", 5000, "steps", lambda n: train("gridworld-q-learning", steps=n))
    yield Feature("e3", 3000, "steps", lambda n: train("gridworld-e3", steps=n))
    yield Feature("apprenticeship", 1600, "states", inverse("gridworld-apprenticeship", rounds=5))
    yield Feature("max_entropy", 1600, "states", inverse("gridworld-max-entropy", iterations=1))
    yield Feature("lqr", 500, "steps an episode", lasting("inverted-pendulum-lqr"))
    yield Feature("ilqr", 100, "steps an episode", lasting("pendulum-ilqr", receding=None))
    yield Feature("a learned model", 2, "flights", taught("helicopter-hover", iterations=1))
    yield Feature("trajectory_learning", 2, "flights", taught("helicopter-trajectory", alignments=2, max_iterations=5))
    yield Feature("dmp", 3, "iterations", setting("via-points-search", "iterations"))
    yield Feature("hierarchical", 20, "footholds", setting("footsteps-hierarchical", "footholds"))
    yield Feature("linear_gaussian", 1, "iterations", setting("peg-insertion", "iterations", samples=2))
    yield Feature("gps", 1, "conditions", guiding)
    yield Feature("pose_regression", 50, "images", seeing)
    yield Feature("one_shot", 100, "episodes", taught("particle-one-shot", n_epochs=1))


def main(only: str = "") -> None:
    """`only` is a regular expression."""
    # Each call has a process of its own, forked from one that has imported the libraries already.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["rlcli.api", "rlcli.runs.training", "rlcli.runs.playing"])

    def through_the_api(job: Job) -> float | None:
        if job.command == "check":
            return None
        with tempfile.TemporaryDirectory() as folder, context.Pool(1) as pool:
            return pool.apply(job.call, [folder])

    show("feature", "size", "CLI, s", "at ten times", "API, s", "at ten times", "peak MB", "at ten times", heading=True)
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(Path(folder))
        for name, size, unit, job_of in (*uses(inputs), *methods(inputs)):
            if re.search(only, name):
                jobs = [job_of(size), job_of(10 * size)]
                seconds, peaks = zip(*(job.run() for job in jobs), strict=True)
                times = ["" if x is None else f"{x:.1f}" for x in (*seconds, *map(through_the_api, jobs))]
                show(name, f"{size:,} {unit}", *times, *(f"{peak:.0f}" for peak in peaks))


if __name__ == "__main__":
    typer.run(main)
