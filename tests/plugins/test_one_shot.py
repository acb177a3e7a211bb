"""One-shot imitation, on the particle."""

import numpy as np
import pytest

import rlcli as api
from support.commands import recipe, refusal, rlcli, rlcli_json, train

TASK = {"id": "rlcli/Particle-v0", "kwargs": {"landmarks": 3}, "max_episode_steps": 30}
ATTENDING = {"name": "one_shot", "objects": {"first": 4, "count": 3, "size": 2}, "net_arch": [32, 32], "batch_size": 64}


def keys(algorithm, episodes):
    return {
        "environment": TASK,
        "algorithm": algorithm,
        "steps": None,
        "demonstrations": {"expert": "scripted", "episodes": episodes},
    }


def test_a_demonstration_of_a_new_layout_says_where_to_go_and_another_redirects():
    assert train(**keys(ATTENDING, 120), evaluation={"episodes": 10, "every": 0})["success_rate"] >= 0.8
    train("teacher", environment=TASK, algorithm="scripted", steps=None)
    rlcli(
        "record", "teacher", "--episodes", 1, "--seed", 7, "--set", "environment.kwargs.target=2", "--out", "shown.npz"
    )
    aims = (["--demonstration", "shown.npz", "--set", f"environment.kwargs.target={target}"] for target in (2, 0))
    shown, other = (rlcli_json("eval", "run", *aim)["success_rate"] for aim in aims)
    assert shown >= 0.8 and other == 0

    policy, seen = api.load("run"), {"state": np.array([0, 0, 0, 0, -0.5, 0, 0, 0.5, 0.5, 0])}
    with pytest.raises(api.InputError, match="as `demonstration`"):
        policy.predict(seen)
    action = policy.predict(seen, demonstration={"state": np.load("shown.npz")["observations/state"]})
    policy.reset()
    assert action[0] > 0.5 > abs(action[1]) and (policy.predict(seen) == action).all()
    rlcli("record", "teacher", "--out", "two.npz")
    assert "takes one episode" in refusal("eval", "run", "--demonstration", "two.npz")
    assert "takes no demonstration" in refusal("eval", "teacher", "--demonstration", "shown.npz")


def test_the_lstm_exports_with_the_demonstration_as_its_state():
    train(**keys({"name": "one_shot", "net_arch": [4], "n_epochs": 1, "frames": 2}, 20))
    assert rlcli_json("export", "run", "--out", "policy.pt2")["inputs"] == ["state", "state_demonstration"]


def test_refusals():
    assert "episodes of each" in refusal("train", recipe(**keys(ATTENDING, 4)))
    assert "do not fit" in refusal(
        "check", recipe(**keys(ATTENDING | {"objects": {"first": 4, "count": 5, "size": 2}}, 9))
    )
    assert "hidden_state" in refusal("check", recipe(**keys("one_shot", 9) | {"environment": "rlcli/Helicopter-v0"}))
