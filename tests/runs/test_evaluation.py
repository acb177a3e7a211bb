from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

import rlcli as api
from rlcli.policies.snapshot import Snapshot
from rlcli.seeding import Stream, episode_seed
from support.commands import QUICK_PPO, policy_bytes, recipe, refusal, rlcli, rlcli_json, rows, toy, train

NORMALIZED = {"id": "Pendulum-v1", "normalize": True, "max_episode_steps": 20}


# The clock always pays the same, so its best checkpoint is its first.
@pytest.mark.parametrize("environment", [NORMALIZED, toy("Clock", {"ends_at": 5}, normalize=True)])
def test_each_checkpoint_has_its_own_normalizer_and_the_score_that_was_shown(environment):
    train(
        environment=environment,
        algorithm=QUICK_PPO | {"learning_rate": 0.3},
        steps=640,
        evaluation={"episodes": 2, "every": 32},
    )
    shown = {int(row["step"]): float(row["return_mean"]) for row in rows("run", "evaluations.csv")}
    for checkpoint, step in (("best", max(shown, key=shown.get)), ("last", 640)):
        result = rlcli_json("eval", "run", "--checkpoint", checkpoint)
        assert (result["steps"], result["return_mean"]) == (step, shown[step])
        saved = Snapshot.read(Path("run/checkpoints", checkpoint, "policy.safetensors"))
        assert saved.statistics["observations.obs.count"] == pytest.approx(step + 1, abs=0.01)


def test_predict_in_plain_gymnasium_scores_what_eval_does_and_never_changes():
    result = train(environment=NORMALIZED | {"kwargs": {"g": 3.0}})
    policy, env = api.load("run"), gym.make("Pendulum-v1", g=3.0, max_episode_steps=20)
    first = policy.predict([1, 0, 0])
    for _ in range(50):
        policy.predict([500, -500, 500])
    assert policy.predict([1, 0, 0]) == first
    observation, total = env.reset(seed=episode_seed(0, Stream.EVALUATION, 0))[0], 0
    for _ in range(20):
        observation, reward, *_ = env.step(policy.predict(observation))
        total += reward
    assert total == pytest.approx(result["returns"][0])


def test_evaluation_inherits_the_environment_and_overrides_are_explicit():
    scenarios = {
        "long": {"kwargs": {"ends_at": 9}, "expect": {"return": 9}},
        "cut": {"environment": {"max_episode_steps": 2}},
    }
    result = train(environment=toy("Clock", {"ends_at": 7}), evaluation={"episodes": 1, "scenarios": scenarios})
    assert {name: score["returns"] for name, score in result["scenarios"].items()} == {
        "default": [7],
        "long": [9],
        "cut": [2],
    }
    assert rlcli_json("eval", "run", "--set", "environment.kwargs.ends_at=3")["returns"] == [3]
    assert rlcli_json("eval", "run", "--scenario", "long")["returns"] == [9]
    assert "is part of the trained policy" in refusal("eval", "run", "--set", "environment.normalize=true")
    assert "apply to a trained policy" in refusal("eval", "run", "--set", "algorithm.gamma=0.5")


def test_episodes_are_assigned_beforehand():
    train()
    many = rlcli_json("eval", "run", "--episodes", 12)["returns"]
    assert len(set(many)) > 1
    assert rlcli_json("eval", "run", "--episodes", 3)["returns"] == many[:3]
    assert rlcli_json("eval", "run", "--episodes", 12, "--set", "environment.n_envs=8")["returns"] == many
    assert rlcli_json("eval", "run", "--episodes", 12, "--seed", 5)["returns"] != many


def test_evaluating_and_checkpointing_more_often_changes_nothing():
    train(out="seldom", environment=toy("GlobalNoise"), evaluation={"every": 0})
    train(environment=toy("GlobalNoise"), evaluation={"every": 32, "deterministic": False}, checkpoint_every=32)
    assert len(rows("run", "evaluations.csv")) == 4
    assert (policy_bytes("run"), rows("run")) == (policy_bytes("seldom"), rows("seldom"))


def test_an_endless_episode_is_capped_and_reported():
    result = train(environment=toy("Clock"), evaluation={"episodes": 1})
    assert (result["lengths"], result["capped"]) == ([10_000], 1)
    assert "had not ended after 30 steps" in rlcli("eval", "run", "--set", "evaluation.max_episode_steps=30").stdout


def test_a_claim_that_is_not_met_exits_1():
    file = recipe(environment=toy("Clock", {"ends_at": 7}), evaluation={"expect": {"return": 8}})
    assert "the mean return is 7.0, below the expected 8" in rlcli("train", file, "--out", "run", status=1).stdout
    assert rlcli_json("eval", "run", status=1)["met"] is False
    rlcli("eval", "run", "--set", "environment.kwargs.ends_at=2")


def test_a_claim_is_not_judged_on_fewer_episodes_than_its_own():
    file = recipe(environment=toy("Clock", {"ends_at": 7}), evaluation={"episodes": 3, "expect": {"return": 8}})
    rlcli("train", file, "--out", "run", status=1)
    assert "met" not in rlcli_json("eval", "run", "--episodes", 2)
    assert rlcli_json("eval", "run", "--episodes", 3, status=1)["met"] is False


def test_a_recording_has_one_raw_row_for_each_step():
    train(environment=toy("Clock", normalize=True, frame_stack=2, max_episode_steps=3))
    rlcli("record", "run", "--out", "demos.npz")
    arrays = {name: value.ravel().tolist() for name, value in np.load("demos.npz").items() if name != "actions"}
    assert arrays == {
        "observations": [0, 1, 2] * 2,
        "next_observations": [1, 2, 3] * 2,
        "rewards": [1] * 6,
        "terminations": [False] * 6,
        "truncations": [False, False, True] * 2,
    }
    assert "--force" in refusal("record", "run", "--out", "demos.npz")


def test_the_python_api_leaves_the_callers_generators_and_threads_alone():
    torch.manual_seed(1)
    np.random.seed(1)
    expected, threads = (torch.rand(1), np.random.rand()), torch.get_num_threads()
    torch.manual_seed(1)
    np.random.seed(1)
    result = api.train({"environment": "CartPole-v1", "algorithm": QUICK_PPO, "steps": 32}, overrides={"threads": 3})
    assert api.evaluate(result.run).returns == result.returns
    assert api.load("runs/latest").predict(np.zeros((5, 4))).shape == (5,)
    assert (torch.rand(1), np.random.rand(), torch.get_num_threads()) == (*expected, threads)
    with pytest.raises(api.InputError, match="does not fit"):
        api.load(result.run).predict([1, 2, 3])
    with pytest.raises(api.InputError, match="NaN"):
        api.load(result.run).predict([np.nan] * 4)
    with pytest.raises(api.InputError, match="plain data"):
        api.train("cartpole-ppo", overrides={"algorithm.learning_rate": lambda remaining: remaining})
