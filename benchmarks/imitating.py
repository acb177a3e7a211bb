"""How well each method learns from 20 demonstrations, with its default settings, and from a bad teacher."""

import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import gymnasium as gym
import typer

import rlcli
from benchmarks.tables import show
from rlcli.recipe.loading import find_recipe
from rlcli.runs.launching import expert_policy
from rlcli.runs.observer import Observer

# Settings are tuned on seeds from 10 up, and never on these.
SEEDS = (0, 1, 2)
EPISODES = 100
TEACHERS = Path(__file__).with_name("teachers")
REWARDS = ("gail", "airl", "gcl", "preferences")
_PPO = {"name": "ppo", "n_steps": 128, "batch_size": 256, "learning_rate": {"linear": [1e-3, 0]}}


@dataclass(frozen=True)
class Task:
    environment: dict[str, Any]
    expert: str
    bad_expert: str | None
    # What learns from a reward.
    learner: dict[str, Any]
    steps: dict[str, int]


TASKS = {
    "cartpole": Task(
        {"id": "CartPole-v1", "n_envs": 8, "normalize": True},
        "cartpole-ppo",
        str(TEACHERS / "cartpole-bad.yaml"),
        _PPO | {"ent_coef": 0.01},
        {"bc": 0, "dagger": 5000, "sqil": 50_000} | dict.fromkeys(REWARDS, 150_000),
    ),
    "pendulum": Task(
        {"id": "Pendulum-v1", "n_envs": 8, "normalize": True},
        "pendulum-sac",
        str(TEACHERS / "pendulum-bad.yaml"),
        _PPO | {"ent_coef": 0.01},
        {"bc": 0, "dagger": 5000, "sqil": 15_000} | dict.fromkeys(REWARDS, 300_000),
    ),
    "hopper": Task(
        {"id": "Hopper-v5", "n_envs": 8, "normalize": True},
        "hopper-ppo",
        None,
        _PPO | {"n_steps": 256, "policy_kwargs": {"log_std_init": -1}},
        {"gail": 1_500_000, "airl": 1_000_000, "gcl": 1_000_000},
    ),
}


def recipe(task: Task, method: str, bad: bool = False) -> dict[str, Any]:
    written: dict[str, Any] = {"threads": 1, "evaluation": {"episodes": EPISODES, "every": 0}}
    if method in REWARDS:
        written |= {"environment": task.environment, "reward": {"name": method}, "algorithm": task.learner}
    else:
        written |= {"environment": task.environment["id"], "algorithm": method}
    if method != "preferences":
        written["demonstrations"] = {"expert": task.bad_expert if bad else task.expert, "episodes": 20}
    elif bad:
        written["reward"]["teacher"] = "-reward"
    return written | ({"steps": task.steps[method]} if task.steps[method] else {})


def final_return(written: dict[str, Any]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return rlcli.train(written, out=folder, observer=Observer()).return_mean


@cache
def expert_return(expert: str, seed: int) -> float:
    """On the episodes that this seed's learners are scored on."""
    run = expert_policy(find_recipe(expert), False, Observer()).parents[2]
    return rlcli.evaluate(run, episodes=EPISODES, seed=seed, observer=Observer()).return_mean


@cache
def random_return(environment: str) -> float:
    env, total = gym.make(environment), 0.0
    env.action_space.seed(0)
    for seed in range(EPISODES):
        env.reset(seed=seed)
        over = False
        while not over:
            _, reward, terminated, truncated, _ = env.step(env.action_space.sample())
            total, over = total + float(reward), terminated or truncated
    return total / EPISODES


def normalized(task: Task, score: float, seed: int) -> float:
    floor = random_return(task.environment["id"])
    return (score - floor) / (expert_return(task.expert, seed) - floor)


def main(
    only: Annotated[str, typer.Option(help="Only the jobs whose names, such as cartpole-gail, match.")] = "",
    bad: Annotated[bool, typer.Option(help="Learn from the bad teachers, on the first seed.")] = False,
    first_seed: int = SEEDS[0],
    processes: int = 2,
) -> None:
    seeds = range(first_seed, first_seed + (1 if bad else len(SEEDS)))
    jobs = [
        (name, task, method)
        for name, task in TASKS.items()
        for method in task.steps
        if re.search(only, f"{name}-{method}") and (task.bad_expert or not bad)
    ]
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        recipes = [recipe(task, method, bad) | {"seed": seed} for _, task, method in jobs for seed in seeds]
        returns = pool.map(final_return, recipes)
        show("task", "method", "steps", "random", "teacher", "return", "normalized", "each seed", heading=True)
        for name, task, method in jobs:
            scores = [next(returns) for _ in seeds]
            shares = [normalized(task, score, seed) for score, seed in zip(scores, seeds, strict=True)]
            teacher = fmean(expert_return(task.bad_expert if bad else task.expert, seed) for seed in seeds)
            figures = task.steps[method], random_return(task.environment["id"]), teacher, fmean(scores)
            each = ", ".join(f"{share:.2f}" for share in shares)
            show(name, f"`{method}`", *(f"{figure:,.0f}" for figure in figures), f"{fmean(shares):.2f}", each)


if __name__ == "__main__":
    typer.run(main)
