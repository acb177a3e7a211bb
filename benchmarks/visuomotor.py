"""The figures of docs/visuomotor.md."""

import csv
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import typer

import rlcli
from benchmarks.control import each, trained
from benchmarks.tables import show
from rlcli.environments.building import build_task
from rlcli.recipe.loading import load_recipe
from rlcli.runs.gate import check_recipe
from rlcli.runs.observer import Observer
from rlcli.tasks.navigation import GOAL, GOAL_RADIUS, OBSTACLES

SEEDS = range(3)
POINTS = {"features_extractor_class": "spatial_softmax"}
DENSE = {"features_extractor_class": "dense_head.DenseHead"}


def shares(values: Any) -> str:
    return " / ".join(f"{value:.0%}" for value in values)


def stages_of(name: str) -> list[dict[str, Any]]:
    return [dict(stage) for stage in load_recipe(name).document["stages"]]


def inserting() -> None:
    found = []
    for seed in range(10):
        with trained({"extends": "peg-insertion", "seed": seed}) as result:
            found.append((4 * result.success_rate, result.trials / 4, result.score.terms["contact"]))
    inserted, rollouts, contact = np.transpose(found)
    show("conditions inserted, of 4", "rollouts for each", "steps in contact", heading=True)
    show(each(inserted, 0), f"{rollouts.max():.0f}", f"{contact.mean():.0%}")


def blind_success(run: Path) -> float:
    """On unseen targets, with every picture black."""
    pipeline, policy, successes = check_recipe("reach-gps"), rlcli.load(run), []
    task = build_task(pipeline.stages[-1].conditions["unseen"].environment, pipeline.imports)
    for seed in range(1, 200, 2):
        seen = task.reset(seed)
        while not task.finished:
            seen = task.step(policy.predict({"pixels": 0 * seen["pixels"], "joints": seen["joints"]}))[0]
        successes.append(bool(task.finished.success))
    task.close()
    return float(np.mean(successes))


def reaching() -> None:
    found = []
    for seed in SEEDS:
        with trained({"extends": "reach-gps", "seed": seed}) as result:
            found.append((result.scenarios["unseen"].success_rate, blind_success(result.run)))
    show("rollouts", "unseen targets reached", "with a black picture", heading=True)
    show(result.trials, *map(shares, np.transpose(found)))


def reaching_by_sac() -> None:
    """On seed 0. It has a new target in each episode, the same reward, and the steps of both stages of reach-gps."""
    (see, reach), rollouts = stages_of("reach-gps"), 472
    sac = {"name": "sac", "learning_rate": 1e-3, "gamma": 0.9, "batch_size": 32, "buffer_size": 30 * rollouts}
    sac["policy_kwargs"] = POINTS | {"net_arch": [64, 64], "share_features_extractor": True}
    stage = {"name": "sac", "reward": reach["reward"], "algorithm": sac, "evaluation": {"episodes": 100}}
    show("SAC", "unseen targets reached", "mean distance, m", heading=True)
    for label, before, spent in (
        ("from nothing", [], 0),
        ("after the same pose regression", [see], see["algorithm"]["images"]),
    ):
        with trained({"extends": "reach-gps", "stages": [*before, stage | {"steps": 30 * rollouts - spent}]}) as result:
            show(label, shares([result.success_rate]), f"{result.score.terms['distance']:.3f}")


def locating() -> None:
    """Each head takes its best learning rate on each seed. The pictures are those of reach-gps."""
    see = stages_of("reach-gps")[0]
    show("head", "error on held-out pictures, mm", heading=True)
    for label, network in (("spatial softmax", POINTS), ("dense", DENSE)):
        errors = np.zeros((len(SEEDS), 3))
        for seed, place in np.ndindex(errors.shape):
            rate = {"learning_rate": (1e-3, 3e-3, 1e-2)[place], "student": "ppo", "policy_kwargs": network}
            written = {"extends": "reach-gps", "seed": seed, "stages": [see | {"algorithm": see["algorithm"] | rate}]}
            written |= {"imports": [str(Path(__file__).with_name("dense_head.py"))], "evaluation": {"episodes": 1}}
            with trained(written) as result, (result.run / "metrics.csv").open() as log:
                errors[seed, place] = 1000 * float(list(csv.DictReader(log))[-1]["train/pose_error"])
        show(label, each(errors.min(1), 1))


def pushing() -> None:
    """The last row asks only that the pusher goes where the picture shows it."""
    see, push = stages_of("push-goal-image")
    alone = "-sqrt(1e-4 + sum((next_obs['joints'][:2] - [0.065, 0.08]) ** 2)) * 3"
    control = push | {"reward": {"expression": alone, "bonuses": push["reward"]["bonuses"]}}
    show("reward", "blocks pushed to within 3 cm, from unseen starts", heading=True)
    for label, written in (
        ("`push-goal-image`", {"extends": "push-goal-image"}),
        ("`push-gcl`", {"extends": "push-gcl"}),
        ("the pusher's place alone", {"extends": "push-goal-image", "stages": [see, control]}),
    ):
        rates = []
        for seed in range(3, 6):
            with trained(written | {"seed": seed}) as result:
                rates.append(result.scenarios["unseen"].success_rate)
        show(label, shares(rates))


def navigating() -> None:
    found, seeds = [], range(30, 40)
    for seed in seeds:
        with trained({"extends": "navigation-gcl-controllers", "seed": seed}) as result:
            rlcli.record(result.run, file := result.run / "paths.npz", episodes=10, observer=Observer())
            paths = np.load(file)["next_observations"][:, :2].reshape(10, -1, 2)
        arrived = np.linalg.norm(paths[:, -1] - GOAL, axis=1) < GOAL_RADIUS
        clear = np.all([np.linalg.norm(paths - centre, axis=2).min(1) > radius for *centre, radius in OBSTACLES], 0)
        found.append((arrived.mean(), (arrived & clear).mean(), result.return_mean))
    arrived, clear, returns = np.transpose(found)
    show("seed", *seeds, heading=True)
    show("paths that end at the goal", *(f"{share:.0%}" for share in arrived))
    show("and touch no obstacle", *(f"{share:.0%}" for share in clear))
    show("return", *(f"{value:.1f}" for value in returns))


def _particle_path(env: Any, act: Any, seed: int) -> list[Any]:
    path = [env.reset(seed=seed)[0]]
    for _ in range(40):
        path.append(env.step(act(path[-1]))[0])
    return path


def _imitated(policy: Any, number: int, shown: int, own: int) -> np.ndarray:
    """Which landmarks it ends at, in a new layout whose own target may not be the one that was shown."""
    teaching, playing = (gym.make("rlcli/Particle-v0", target=target) for target in (shown, own))
    path = _particle_path(teaching, lambda seen: teaching.unwrapped.teacher().act(seen, None), 10**6 + number)  # type: ignore[attr-defined]
    demonstration = {"state": np.array([seen["state"] for seen in path])}
    last = _particle_path(playing, lambda seen: policy.predict(seen, demonstration=demonstration), 2 * 10**6 + number)[
        -1
    ]
    return np.linalg.norm(last["state"][4:].reshape(-1, 2) - last["state"][:2], axis=1) < 0.05


def imitating() -> None:
    show("reader", "success", "shown another task: ends at that task's landmark", "at its own", heading=True)
    for label, written in (("attention", {}), ("LSTM", {"algorithm": {"objects": None, "n_epochs": 40}})):
        found = []
        for seed in SEEDS:
            with trained(
                {"extends": "particle-one-shot", "seed": seed, "evaluation": {"episodes": 1}} | written
            ) as result:
                policy = rlcli.load(result.run)
            np.random.seed(seed)
            right = [_imitated(policy, n, n % 5, n % 5)[n % 5] for n in range(100)]
            other = [_imitated(policy, n, n % 5, (n + 1) % 5)[[n % 5, (n + 1) % 5]] for n in range(100, 200)]
            found.append((np.mean(right), *np.mean(other, 0)))
        show(label, *map(shares, np.transpose(found)))


def main(only: str = "") -> None:
    for part in (inserting, reaching, reaching_by_sac, locating, pushing, navigating, imitating):
        if only in ("", part.__name__):
            part()


if __name__ == "__main__":
    typer.run(main)
