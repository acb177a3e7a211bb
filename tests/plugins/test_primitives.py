"""Dynamic movement primitives, and the via-point task."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

import rlcli as library
from rlcli_plugins.primitives.motion import Equations
from support.commands import assert_same_run, recipe, refusal, rlcli, rlcli_json, rows
from support.exports import Recording

TASK = "rlcli/ViaPoints-v0"
PD = {"name": "dmp", "positions": [0, 1], "velocities": [2, 3], "kp": 5, "kd": 1.25, "inertia": 0.125}
TIMES = np.linspace(0, 1, 41)[:, None]
# Out and back in its second dimension.
ARC = np.hstack([TIMES**3 * (10 - 15 * TIMES + 6 * TIMES**2), 0.5 * np.sin(np.pi * TIMES) ** 4])
SLIDE = """
import os, signal
import gymnasium as gym, numpy as np

class Slide(gym.Env):
    dt, steps = 0.05, 0
    action_space = gym.spaces.Box(-10, 10, (2,))
    observation_space = gym.spaces.Dict(goal=gym.spaces.Box(-9, 9, (2,)), hand=gym.spaces.Box(-9, 9, (2,)))

    def __init__(self, control="position", goal=(1, 0), wall=9):
        self.control, self.goal, self.wall = control, np.array(goal, "f"), wall

    def reset(self, *, seed=None, options=None):
        self.hand, self.speed = np.zeros((2, 2))
        return {"goal": self.goal, "hand": self.hand.astype("f")}, {}

    def step(self, action):
        self.steps += 1
        if str(self.steps) == os.environ.get("STOP_AT"):
            signal.raise_signal(signal.SIGTERM)
        self.speed = self.speed + self.dt * action if self.control == "pd" else action
        self.hand = 1 + action / 2 if self.control == "position" else self.hand + self.dt * self.speed
        seen = {"goal": self.goal, "hand": self.hand.astype("f")}
        return seen, -float(self.hand[1] ** 2), bool(self.hand[1] > self.wall), False, {}
"""
CONTROLS = {
    "position": {"action_scale": 0.5, "action_offset": 1},
    "velocity": {"kp": 2},
    "pd": {"kp": 50, "kd": 5, "inertia": 1},
}


def via_points(algorithm=None, **keys):
    keys = {"environment": TASK, "demonstrations": {"expert": "scripted", "episodes": 1}, "steps": None} | keys
    return recipe(algorithm=PD | (algorithm or {}), **keys)


def sliding(control="position", kwargs=None, n_envs=1, path=ARC, reward=None, **settings):
    """A task of the user's own, and a log of one movement."""
    Path("slide.py").write_text(SLIDE)
    log = np.hstack([np.tile([1, 0], (len(path), 1)), path, 0 * path])
    np.savetxt("log.csv", log, delimiter=",", header="goal0,goal1,hand0,hand1,act0,act1", comments="")
    environment = {"id": "slide:Slide", "kwargs": {"control": control} | (kwargs or {}), "max_episode_steps": 60}
    return recipe(
        imports=["slide.py"],
        environment=environment | {"replayable": True, "n_envs": n_envs},
        demonstrations="log.csv",
        algorithm={"name": "dmp", "positions": [2, 3], "control": control} | CONTROLS[control] | settings,
        reward=reward,
        steps=None,
        evaluation={"episodes": 1, "every": 0},
    )


def played(file):
    rlcli("train", file, "--out", "run")
    rlcli("record", "run", "--out", "played.npz", "--episodes", 1)
    return np.load("played.npz")["observations/hand"]


@given(st.floats(1, 1000), st.floats(1e-4, 1), st.tuples(*[st.floats(-5, 5)] * 3))
def test_a_step_solves_the_springs_equation(alpha, step, state):
    expected = expm(step * np.array([[0, 1], [-(alpha**2) / 4, -alpha]])) @ [state[0] - state[2], state[1]]
    position, velocity = Equations(2, alpha).advance(*torch.tensor([*state, step], dtype=torch.float64))
    assert (position.item() - state[2], velocity.item()) == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize(("control", "tolerance"), [("position", 0.002), ("velocity", 0.002), ("pd", 0.04)])
def test_it_reproduces_a_movement_that_ends_where_it_starts_in_one_dimension(control, tolerance):
    path = played(sliding(control))
    np.testing.assert_allclose(path[: len(ARC)], ARC, atol=tolerance)
    np.testing.assert_allclose(path[-1], ARC[-1], atol=tolerance)


@pytest.mark.parametrize("goal", [(-2, 1.5), (0, 0)])
@pytest.mark.parametrize("observed", [True, False])
def test_it_reaches_a_moved_goal_and_keeps_its_shape(goal, observed):
    path = played(
        sliding(kwargs={"goal": list(goal)}, **{"goal_entries": [0, 1]} if observed else {"goal": list(goal)})
    )
    np.testing.assert_allclose(path[-1], goal, atol=0.01)
    assert goal[1] or path[:, 1].max() == pytest.approx(0.5, abs=0.005)


def test_a_shorter_duration_plays_the_same_path_faster():
    np.testing.assert_allclose(played(sliding(duration=1))[:21], ARC[::2], atol=0.01)


def test_the_bundled_recipe_meets_its_claims_and_is_drawn():
    rlcli("train", "via-points-dmp", "--out", "run")
    rlcli("eval", "run", "--episodes", 1, "--plot", "primitive.png")
    assert Path("primitive.png").stat().st_size and float(rows("run")[0]["train/fit_error"]) < 0.003


def test_the_search_follows_the_recipes_reward():
    higher = {"name": "expression", "expression": "next_obs['hand'][1]"}
    assert played(sliding(iterations=4, n_envs=10, reward=higher))[:, 1].sum() > 1.1 * ARC[:, 1].sum()
    assert float(rows("run")[-1]["train/trials"]) == 80


def test_a_search_resumes_exactly_and_counts_the_trials_that_it_does_not_score(monkeypatch):
    file = sliding(kwargs={"wall": 0.5}, n_envs=2, iterations=3, population=4)
    rlcli("train", file, "--out", "whole")
    with monkeypatch.context() as stopping:
        stopping.setenv("STOP_AT", "70")
        rlcli("train", file, "--out", "run", status=143)
    assert len(rows("run")) < 3 and rlcli_json("train", "--resume", "run")["exact"]
    assert_same_run("whole", "run")
    assert float(rows("run")[-1]["train/trials"]) > 12


@pytest.mark.slow
def test_the_search_passes_the_via_points_and_the_result_exports():
    assert rlcli_json("train", "via-points-search", "--out", "run")["return_mean"] > -6
    recording = Recording("run")
    recording.check_onnx()
    recording.check_program()
    # A further search starts from this one's result, and not from the fit.
    assert rlcli_json("train", via_points(init="run"), "--out", "more")["return_mean"] > -6


def test_each_row_of_a_batch_is_a_movement_of_its_own():
    rlcli("train", via_points({"goal_entries": [4, 5]}), "--out", "run")
    seen = np.random.default_rng(0).normal(size=(4, 3, 7)) / 100
    together, alone = library.load("run"), library.load("run")
    np.testing.assert_allclose([together.predict(x)[2] for x in seen], [alone.predict(x[2]) for x in seen], atol=1e-5)


@pytest.mark.parametrize(
    ("algorithm", "keys", "cause"),
    [
        ({"positions": None}, {}, "is needed"),
        ({"positions": [0]}, {}, "each of the 2 actions"),
        ({"goal_entries": [4, 7]}, {}, "no entry 7"),
        ({"velocities": [1, 2]}, {}, "named twice"),
        ({"goal": [1, 0], "goal_entries": [4, 5]}, {}, "not both"),
        ({"control": "position"}, {}, "no effect with `control: position`"),
        ({"kp": 0}, {}, "needs a gain"),
        ({"action_scale": 0}, {}, "must not be 0"),
        ({"duration": 0.01}, {}, "from one step"),
        ({"population": 8}, {}, "no effect with `iterations: 0`"),
        ({}, {"reward": {"name": "expression", "expression": "obs[0]"}}, "nothing would learn"),
        ({}, {"demonstrations": None}, "has none"),
        ({}, {"environment": {"id": TASK, "normalize": True}}, "own units"),
        ({"iterations": 1}, {"environment": {"id": TASK, "n_envs": 3}}, "multiple of n_envs"),
        ({}, {"environment": "MountainCarContinuous-v0"}, "has no `dt`"),
        ({}, {"environment": {"id": TASK, "kwargs": {"goal": [1]}}}, "goal must be"),
        ({}, {"environment": {"id": TASK, "kwargs": {"via": [[0, 0, 2], [0, 0, 1]]}}}, "via must list"),
    ],
)
def test_refusals(algorithm, keys, cause):
    assert cause in " ".join(refusal("check", via_points(algorithm, **keys)).split())


@pytest.mark.parametrize(("path", "cause"), [(ARC[:2], "needs at least 3"), (0 * ARC, "never change")])
def test_a_demonstration_of_no_movement_is_refused(path, cause):
    assert cause in " ".join(refusal("train", sliding(path=path), "--out", "run").split())


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_the_task_charges_for_standing_still():
    env = gym.make(TASK, via=[[-1, 0.25, 1]], goal=[-1, 0.1])
    check_env(env.unwrapped)
    env.reset(seed=0)
    rewards = [env.step(np.zeros(2, "f"))[1] for _ in range(100)]
    assert rewards == pytest.approx([0] * 19 + [-25] + [0] * 59 + [-0.5] * 21)
