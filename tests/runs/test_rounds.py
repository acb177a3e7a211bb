"""Stages whose reward has the algorithm solve the task anew in each round."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import rlcli as api
from rlcli.policies.snapshot import Snapshot
from support.commands import QUICK_DQN, QUICK_PPO, assert_same_run, recipe, refusal, rlcli, rows, toy, toy_fault, train

MATCHING = {"name": "apprenticeship", "features": ["one_hot(action, 3)", "obs / 5"], "rounds": 3, "episodes": 2}


def taught(algorithm, observations="box", normalize=False, **keys):
    """The toy's teacher is a recording of random actions."""
    environment = toy(kwargs={"observations": observations, "actions": "discrete"}, max_episode_steps=20)
    train("teacher", environment=environment, algorithm="random", steps=8)
    rlcli("record", "teacher", "--out", "shown.npz", "--episodes", 5)
    written = {"algorithm": algorithm, "demonstrations": "shown.npz", "reward": MATCHING, "steps": 192}
    return written | {"environment": environment | {"normalize": normalize}} | keys


def saved(run):
    return Snapshot.read(Path(run, "checkpoints/last/policy.safetensors"))


def stop_and_resume(*stops):
    for number, at in enumerate(stops):
        with toy_fault("SIGTERM", at=at):
            rlcli("train", *(["--resume", "run"] if number else ["recipe.yaml", "--out", "run"]), status=143)
    rlcli("train", "--resume", "run")
    assert_same_run("whole", "run")


def test_ppo_resumes_exactly_and_each_round_normalizes_for_itself():
    train("whole", **taught(QUICK_PPO, normalize=True))
    # Within the first round, while its policy is measured, and within a later one.
    stop_and_resume(20, 45, 20)
    members = saved("run").mixture
    assert len(members) > 1
    assert all(64 < member.statistics["observations.obs.count"] < 70 for member in members)


def test_dqn_has_a_buffer_for_each_round():
    train("whole", **taught(QUICK_DQN))
    stop_and_resume(100, 20)
    segments = json.loads(Path("run/checkpoints/last/progress.json").read_text())["segments"]
    assert (segments[0]["start"], segments[-1]["stop"]) == (0, 64)
    assert {path.name.partition("-")[0] for path in Path("run/checkpoints/buffer").iterdir()} == {"0.2"}


def test_every_round_starts_from_the_cloned_policy():
    written = taught(QUICK_PPO | {"learning_rate": 1e-9}, normalize=True)
    match = {key: written.pop(key) for key in ("algorithm", "reward", "steps")} | {"name": "match"}
    clone = {"name": "clone", "algorithm": {"name": "bc", "n_epochs": 1}}
    train("whole", **written, algorithm=None, steps=None, stages=[clone, match])
    stop_and_resume(130)
    cloned = Snapshot.read(Path("run/checkpoints/stages/clone/last/policy.safetensors"))
    for member in saved("run").mixture or [saved("run")]:
        assert all(np.allclose(member.weights[name], weight, atol=1e-6) for name, weight in cloned.weights.items())
    assert rows("run")[-1]["apprenticeship/round"] == "3.0"


def test_a_mixture_draws_one_member_for_each_episode_and_can_teach():
    # With no exploration left and no learning, each round's network keeps to its own favourite action.
    train(**taught(QUICK_DQN, "discrete", reward=MATCHING | {"features": ["one_hot(action, 3)"], "rounds": 6}))
    policy, members = api.load("run"), saved("run").mixture
    drawn = Counter()
    for _ in range(300):
        policy.reset()
        for observation in range(3):
            policy.predict(observation)
            drawn[int(policy.memory[0][0])] += 1 / 900
    assert [drawn[index] for index in range(len(members))] == pytest.approx([x.share for x in members], abs=0.1)
    assert "keep: closest" in refusal("export", "run", "--out", "policy.onnx")
    assert "metrics.csv" in refusal("export", "run", "--reward", "--out", "reward.onnx")
    environment = toy(kwargs={"observations": "discrete", "actions": "discrete"})
    cloning = {"name": "bc", "n_epochs": 1}
    train("pupil", environment=environment, demonstrations={"expert": "run"}, algorithm=cloning, steps=None)


@pytest.mark.slow
def test_the_closest_member_exports():
    train(**taught(QUICK_PPO, reward=MATCHING | {"keep": "closest"}))
    for suffix in ("onnx", "pt2", "zip"):
        rlcli("export", "run", "--out", f"policy.{suffix}")


def test_what_cannot_be_solved_in_rounds_is_refused():
    written = taught(QUICK_PPO)
    assert "shared among 3 rounds" in refusal("check", recipe(**written | {"steps": 2}), "--trust-code")
    assert "in each worker" in refusal("check", recipe(**written | {"algorithm": "a3c"}), "--trust-code")
