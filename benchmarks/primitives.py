"""How well a movement primitive copies its demonstration and follows a moved goal, and what its search gains."""

import csv
import tempfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import typer

import rlcli
from benchmarks.imitating import EPISODES, expert_return
from benchmarks.tables import show
from rlcli.runs.observer import Observer

TASK = "rlcli/ViaPoints-v0"
# The last is the start itself.
GOALS = ((1.5, 0.8), (0.5, -1.0), (3.0, 0.0), (-2.0, 0.5), (-1.0, 0.0))
NAVIGATING = {"name": "dmp", "positions": [0, 1], "velocities": [2, 3], "goal": [1, 0], "kp": 10, "kd": 3}
NAVIGATION_SEARCH = {"iterations": 20, "repeats": 4, "init_std": 0.1}


def train(recipe: dict[str, Any], out: Path) -> Any:
    return rlcli.train(recipe, out=out, observer=Observer())


def trials(run: Path) -> int:
    with (run / "metrics.csv").open(newline="") as file:
        return round(float(list(csv.DictReader(file))[-1]["train/trials"]))


def path_of(run: Path, **kwargs: Any) -> np.ndarray:
    policy, env, path = rlcli.load(run), gym.make(TASK, **kwargs), []
    observation, over = env.reset(seed=0)[0], False
    while not over:
        observation, _, _, over, _ = env.step(policy.predict(observation))
        path.append(observation[:2])
    return np.array(path)


def via_points(seed: int, folder: Path) -> None:
    teacher = train({"environment": TASK, "algorithm": "scripted", "seed": seed}, folder / "teacher")
    rlcli.record(teacher.run, file := folder / "shown.npz", episodes=1)
    shown, common = np.load(file), {"seed": seed, "demonstrations": {"path": str(file)}}
    fitted, searched = (train(common | {"extends": f"via-points-{x}"}, folder / x) for x in ("dmp", "search"))
    apart = 1000 * np.hypot(*(path_of(fitted.run) - shown["next_observations"][:, :2]).T)
    missed = [1000 * max(np.hypot(*path_of(x.run, goal=goal)[-1] - goal) for goal in GOALS) for x in (fitted, searched)]
    returns = (f"{value:.1f}" for value in (shown["rewards"].sum(), fitted.return_mean, searched.return_mean))
    copied = f"{np.sqrt(np.square(apart).mean()):.1f} ({apart.max():.1f})"
    show(seed, copied, f"{missed[0]:.0f} ({missed[1]:.0f})", *returns, trials(searched.run))


def navigation(seed: int, folder: Path) -> None:
    common = {"seed": seed, "evaluation": {"episodes": EPISODES, "every": 0}}
    common["environment"] = {"id": "rlcli/Navigation-v0", "n_envs": 80}
    common["demonstrations"] = {"expert": "navigation-ppo", "episodes": 1}
    fitted = train(common | {"algorithm": NAVIGATING}, folder / "fitted")
    searched = train(common | {"algorithm": NAVIGATING | NAVIGATION_SEARCH}, folder / "searched")
    scores = (f"{x.return_mean:.1f} ({x.success_rate:.0%})" for x in (fitted, searched))
    show(seed, f"{expert_return('navigation-ppo', seed):.1f}", *scores, trials(searched.run))


def main(only: str = "", first_seed: int = 0) -> None:
    errors = "from the demonstration, RMS (largest), mm", "from the worst moved goal, fitted (searched), mm"
    tables = {
        via_points: (5, (*errors, "demonstration's return", "fitted", "searched", "trials")),
        navigation: (3, ("`navigation-ppo`", "fitted (success)", "searched (success)", "trials")),
    }
    for measure, (seeds, headings) in tables.items():
        if only in measure.__name__:
            show("seed", *headings, heading=True)
            for seed in range(first_seed, first_seed + seeds):
                with tempfile.TemporaryDirectory() as folder:
                    measure(seed, Path(folder))


if __name__ == "__main__":
    typer.run(main)
