"""Times `predict` and evaluation beside SB3's, in this process, on the same trained weights."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import gymnasium as gym

import rlcli
from benchmarks.tables import show

EPISODES, CALLS = 100, 5000
_STEPS = {"cartpole-ppo": 60_000, "hopper-ppo": 60_000, "cartpole-dqn": 2000, "pendulum-sac": 200}
_EVALUATED = ("cartpole-ppo", "hopper-ppo")


def _microseconds(jobs: list[Callable[[], int]], repeats: int) -> list[float]:
    """For each job, which returns how many steps it took, the median time of a step."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(repeats):
        for job, taken in zip(jobs, times, strict=True):
            started = time.perf_counter()
            steps = job()
            taken.append(1e6 * (time.perf_counter() - started) / steps)
    return [median(taken) for taken in times]


def _predicting(policy: Any, observation: Any) -> int:
    for _ in range(CALLS):
        policy.predict(observation, deterministic=True)
    return CALLS


def _our_evaluation(run: Path) -> int:
    return sum(rlcli.evaluate(run, episodes=EPISODES).score.lengths)


def _their_evaluation(model: Any, env_id: str, statistics: list[Path]) -> int:
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.vec_env import VecNormalize

    env: Any = make_vec_env(env_id)
    for file in statistics:
        env = VecNormalize.load(str(file), env)
        env.training = False
    return sum(evaluate_policy(model, env, EPISODES, return_episode_rewards=True)[1])  # type: ignore[arg-type]


def acting(repeats: int) -> None:
    import stable_baselines3 as sb3
    import torch

    # SB3 is at its fastest on one thread here.
    torch.set_num_threads(1)
    show("job", "rlcli, µs", "SB3, µs", "speed", heading=True)
    for recipe, steps in _STEPS.items():
        with tempfile.TemporaryDirectory() as folder:
            run, exported = Path(folder, "run"), Path(folder, "model.zip")
            rlcli.train(recipe, overrides={"steps": steps}, out=run)
            rlcli.export(run, exported)
            policy = rlcli.load(run)
            model = getattr(sb3, policy.graph.settings.name.upper()).load(exported)
            env_id = policy.card.environment
            observation = gym.make(env_id).reset(seed=0)[0]
            jobs = {"`predict`": [partial(_predicting, side, observation) for side in (policy, model)]}
            if recipe in _EVALUATED:
                theirs = partial(_their_evaluation, model, env_id, list(Path(folder).glob("*.pkl")))
                jobs["a step of evaluation"] = [partial(_our_evaluation, run), theirs]
            for job, sides in jobs.items():
                ours, stock = _microseconds(list(sides), repeats)
                show(f"{job}, `{recipe}`", f"{ours:.1f}", f"{stock:.1f}", f"{stock / ours:.1f}x")
