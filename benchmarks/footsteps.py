"""The true cost of footstep plans on held-out terrain, by the kinds of label that they were learned from."""

import tempfile
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import typer

import rlcli
from benchmarks.tables import show
from rlcli.runs.observer import Observer
from rlcli.tasks.footing import FootstepTeacher
from rlcli.tasks.terrain import HELD_OUT, SHAPE
from rlcli.tasks.walking import BodyGrid, Plan, Scene
from rlcli_plugins.hierarchical.features import NAMES, LinearCost
from rlcli_plugins.hierarchical.labels import foothold_labels, path_label
from rlcli_plugins.hierarchical.margins import Margins
from rlcli_plugins.hierarchical.settings import Hierarchical

TASK = "rlcli/Footsteps-v0"
TUNING_SEEDS, TUNING_TERRAINS = range(10, 18), range(100, 108)
FIRST_TRAINING_TERRAIN = 200
# Each kind has 9 candidates.
_LEAST = (0.5, 1, 2)
CANDIDATES: dict[str, list[dict[str, Any]]] = {
    "footholds": [{"body_path": None, "foothold_weight": c, "least_cost": x} for c, x in product((3, 10, 100), _LEAST)],
    "body path": [{"footholds": 0, "path_weight": c, "least_cost": x} for c, x in product((1, 3, 10), _LEAST)],
    "both": [
        {"foothold_weight": feet, "path_weight": path, "least_cost": x}
        for (feet, path), x in product(((3, 3), (3, 10), (20, 20)), _LEAST)
    ],
}
# The number of the cheapest, as `--tune` finds it for `body_cost: best`.
TUNED = {"footholds": 0, "body path": 3, "both": 0}


def crossing(terrain: int, act: Callable[[Any], np.ndarray]) -> tuple[float, bool]:
    """Its true cost, and whether it reached the goal."""
    env, cost = gym.make(TASK, terrain=terrain, disable_env_checker=True), 0.0
    observation, _ = env.reset()
    while True:
        observation, reward, arrived, timed_out, _ = env.step(act(observation))
        cost -= float(reward)
        if arrived or timed_out:
            return cost, arrived


def surveyed(terrain: int) -> tuple[Any, Scene]:
    env: Any = gym.make(TASK, terrain=terrain).unwrapped
    return env, Scene.of(env.survey(), SHAPE)


def crossing_with(weights: np.ndarray, terrain: int, choosy: bool = False) -> tuple[float, bool]:
    plan = Plan(scene := surveyed(terrain)[1], LinearCost(scene, weights), choosy)
    return crossing(terrain, lambda observation: plan.next_foothold(Scene.of(observation, SHAPE)))


def tuning_cost(written: dict[str, Any]) -> float:
    settings, costs = Hierarchical(**written), list[float]()
    for seed in TUNING_SEEDS:
        env, scene = surveyed(seed)
        grid = BodyGrid(scene)
        margins = Margins(settings, grid, foothold_labels(settings, grid, env, seed), path_label(settings, grid, env))
        margins.fit()
        costs += [
            crossing_with(margins.weights, terrain, settings.body_cost == "best")[0] for terrain in TUNING_TERRAINS
        ]
    return float(np.mean(costs))


def held_out(written: dict[str, Any], seed: int) -> list[tuple[float, bool]]:
    """The seed chooses the training terrain, and the footholds that are labelled on it."""
    environment = {"id": TASK, "kwargs": {"terrain": FIRST_TRAINING_TERRAIN + seed}}
    recipe = {"environment": environment, "algorithm": {"name": "hierarchical"} | written, "seed": seed}
    with tempfile.TemporaryDirectory() as folder:
        rlcli.train(recipe | {"evaluation": {"episodes": 1}}, out=Path(folder), observer=Observer())
        policy = rlcli.load(folder)
    return [crossing(terrain, policy.predict) for terrain in HELD_OUT]


def summarize(name: str, crossings: Sequence[Sequence[tuple[float, bool]]], both: np.ndarray | None = None) -> None:
    costs, arrived = np.array(crossings).T
    each, spread, beaten = costs.mean(0), "", ""
    if len(each) > 1:
        spread = f"{each.std(ddof=1):.1f} ({each.min():.0f} to {each.max():.0f})"
    if both is not None:
        gain = each - both
        beaten = f"{gain.mean():.1f} ± {gain.std(ddof=1) / len(gain) ** 0.5:.1f}, on {(gain > 0).sum()} of {len(gain)}"
    show(name, f"{each.mean():.1f}", spread, f"{arrived.sum():.0f} of {arrived.size}", beaten)


def main(tune: bool = False, body_cost: str = "best", seeds: int = 20) -> None:
    if tune:
        show("labels", "settings", "true cost on the tuning terrains", heading=True)
        for name, candidates in CANDIDATES.items():
            for written in candidates:
                show(name, written, f"{tuning_cost(written | {'body_cost': body_cost}):.1f}")
        return
    show("plan", "true cost", "deviation (range) over seeds", "arrived", "both kinds save", heading=True)
    teacher = FootstepTeacher()
    summarize("scripted teacher", [[crossing(each, lambda seen: teacher.act(seen, np.empty(0))) for each in HELD_OUT]])
    tuned = {name: CANDIDATES[name][number] | {"body_cost": body_cost} for name, number in TUNED.items()}
    learned = {name: [held_out(written, seed) for seed in range(seeds)] for name, written in tuned.items()}
    both = np.array(learned["both"])[..., 0].mean(1)
    for name, crossings in learned.items():
        summarize(name, crossings, None if name == "both" else both)
    summarize("uninformed", [[crossing_with(np.eye(len(NAMES))[0], terrain) for terrain in HELD_OUT]])


if __name__ == "__main__":
    typer.run(main)
