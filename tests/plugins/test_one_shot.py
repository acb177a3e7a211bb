"""One-shot imitation, on the particle."""

from pathlib import Path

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


SLIDER = """
import dataclasses, gymnasium as gym, numpy as np, rlcli.plugin

@dataclasses.dataclass
class Pace(rlcli.plugin.Script):
    def act(self, seen, memory):
        return seen["hidden_state"]

class Slider(gym.Env):
    # Its task is a speed, which its place in one step does not show.
    action_space = gym.spaces.Box(-1, 1, (1,))
    observation_space = gym.spaces.Dict(state=gym.spaces.Box(-99, 99, (1,)), hidden_state=action_space)
    teacher = Pace

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = {"state": self.np_random.normal(0, 3, 1), "hidden_state": self.np_random.choice([-0.8, 0, 0.8], 1)}
        return self.seen, {}

    def step(self, action):
        self.seen = self.seen | {"state": self.seen["state"] + action}
        return self.seen, -abs(action - self.seen["hidden_state"]).item(), False, False, {}
"""


def test_the_lstm_reads_a_speed_from_a_demonstration_and_exports_with_it_as_its_state():
    Path("slider.py").write_text(SLIDER)
    algorithm = {
        "name": "one_shot",
        "net_arch": [16],
        "n_epochs": 40,
        "frames": 2,
        "batch_size": 32,
        "learning_rate": 0.02,
    }
    own = {"imports": ["slider.py"], "environment": {"id": "slider:Slider", "max_episode_steps": 6}}
    # Ignoring the demonstration would cost about 3.
    assert train(**keys(algorithm, 90) | own, evaluation={"episodes": 10, "every": 0})["return_mean"] > -0.6
    assert rlcli_json("export", "run", "--out", "policy.pt2")["inputs"] == ["state", "state_demonstration"]


def test_refusals():
    assert "episodes of each" in refusal("train", recipe(**keys(ATTENDING, 4)))
    assert "do not fit" in refusal(
        "check", recipe(**keys(ATTENDING | {"objects": {"first": 4, "count": 5, "size": 2}}, 9))
    )
    assert "hidden_state" in refusal("check", recipe(**keys("one_shot", 9) | {"environment": "rlcli/Helicopter-v0"}))
