import json
from pathlib import Path

import pytest
import torch

from rlcli.policies.snapshot import Snapshot
from support.commands import (
    QUICK_DQN,
    QUICK_PPO,
    assert_same_run,
    recipe,
    refusal,
    rlcli,
    rlcli_json,
    rows,
    toy,
    toy_fault,
    train,
)

PENDULUM = {"id": "Pendulum-v1", "normalize": True, "frame_stack": 2}
SAC = {"name": "sac", "learning_starts": 16, "batch_size": 8, "train_freq": 8, "policy_kwargs": {"net_arch": [8]}}


def snapshot(path):
    return Snapshot.read(Path(path, "policy.safetensors"))


def test_a_stage_starts_from_the_weights_and_normalization_of_the_one_before():
    first = QUICK_PPO | {"policy_kwargs": {"net_arch": [5], "activation_fn": "elu"}}
    stages = [{"name": "learn"}, {"name": "hold", "steps": 20, "algorithm": {"name": "a2c", "learning_rate": 0}}]
    result = train(environment=PENDULUM, algorithm=first, stages=stages)
    before, after = snapshot("run/checkpoints/stages/learn/last"), snapshot("run/checkpoints/last")
    torch.testing.assert_close(after.weights, before.weights, rtol=0, atol=0)
    assert after.statistics["observations.obs.count"] == pytest.approx(before.statistics["observations.obs.count"] + 21)
    assert (result["stage"], result["steps"], rlcli_json("eval", "run", "--stage", "learn")["steps"]) == (
        "hold",
        148,
        128,
    )
    assert "Did you mean learn?" in refusal("eval", "run", "--stage", "lean")


def test_init_starts_from_another_run_and_does_not_need_it_afterwards():
    train(out="first", environment=PENDULUM, algorithm=SAC)
    train(
        environment="Pendulum-v1", algorithm={"name": "tqc", "learning_starts": 120, "learning_rate": 0}, init="first"
    )
    before, after = snapshot("first/checkpoints/last"), snapshot("run/checkpoints/last")
    actor = [name for name in before.weights if name.startswith("policy.actor")]
    assert actor and all(torch.equal(before.weights[name], after.weights[name]) for name in actor)
    Path("first").rename("gone")
    rlcli("train", "run/recipe.yaml", "--out", "again")
    assert_same_run("run", "again")


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"algorithm": SAC}, "sac cannot start from a policy of ppo"),
        ({"algorithm": {"policy_kwargs": {"net_arch": [3]}}}, "net_arch: is part of the policy"),
        ({"environment": {"frame_stack": 1}}, "frame_stack: is part of the policy"),
        ({"environment": {"normalize": False}}, "normalize: is part of the policy"),
        ({"environment": "MountainCarContinuous-v0"}, "the policy has the observations"),
        ({"algorithm": {"policy_kwargs": {"log_std_init": -2}}}, "log_std_init: is part of the policy"),
        ({"seed": 3}, "holds for the whole run"),
        ({"name": "stage-1"}, "an earlier stage is also called"),
    ],
)
def test_a_handover_that_cannot_work_fails_check(second, cause):
    assert cause in refusal("check", recipe(environment=PENDULUM, stages=[{}, second]))


@pytest.mark.parametrize("at", [64, 75, 100, 150])
def test_a_run_of_stages_resumes_exactly_wherever_it_stops(at):
    stages = [
        {"name": "a"},
        {"name": "b", "algorithm": {"gamma": 0.5}},
        {"name": "c", "environment": {"kwargs": {"pay": 2}}},
    ]
    train(out="whole", environment=toy(normalize=True), algorithm=SAC, steps=64, stages=stages)
    with toy_fault("SIGINT", at):
        rlcli("train", "recipe.yaml", "--out", "run", status=130)
    rlcli("train", "--resume", "run")
    assert_same_run("whole", "run")


def test_added_steps_carry_on_with_the_buffer_and_without_exploring_afresh():
    train(environment=toy(kwargs={"actions": "discrete"}), algorithm=QUICK_DQN, evaluation={"expect": {"return": -99}})
    result = rlcli_json("train", "--resume", "run", "--set", "steps=64")
    assert (result["stage"], result["steps"]) == ("further-1", 192) and "expect" not in result
    added = [row for row in rows("run") if row["stage"] == "further-1"]
    assert {row["rollout/exploration_rate"] for row in added} == {"0.05"}
    assert json.loads(Path("run/checkpoints/last/progress.json").read_text())["segments"][-1]["stop"] == 192
    rlcli("train", "--resume", "run", "--set", "steps=32")
    rlcli("train", "run/recipe.yaml", "--out", "again")
    assert_same_run("run", "again")
    assert "Only steps and imports may be set" in refusal("train", "--resume", "run", "--set", "seed=1")
