"""Hierarchical apprenticeship learning, and the footstep task."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from rlcli.tasks.terrain import SHAPE
from rlcli.tasks.walking import BodyGrid, Scene, follow
from rlcli_plugins.hierarchical.features import NAMES, LinearCost
from rlcli_plugins.hierarchical.labels import path_label
from rlcli_plugins.hierarchical.margins import Comparison, Margins, smallest_weights
from rlcli_plugins.hierarchical.settings import Hierarchical
from support.commands import policy_bytes, recipe, refusal, rlcli, rlcli_json, rows

TASK = "rlcli/Footsteps-v0"
YARD = """
import gymnasium as gym, numpy as np
from gymnasium.spaces import Box, Dict, Discrete

STANCE = np.array([(-0.3, 0.2), (0.3, 0.2), (-0.3, -0.2), (0.3, -0.2)])

class Yard(gym.Env):
    "A larger robot, with a patch of stones in its way. It pays for each foot that is put on them."

    def __init__(self, stones=(20, 40), reach=0.4):
        heights, (row, column) = np.zeros((40, 80)), stones
        self.patch = np.s_[row - 6 : row + 6, column - 6 : column + 6]
        heights[self.patch] = np.random.default_rng(0).uniform(0.05, 0.2, (12, 12))
        self.fixed = {"heights": heights, "cell_size": [0.1], "stance": STANCE, "reach": [reach], "goal": [7, 2]}
        boxes = {key: Box(-9, 9, np.shape(part)) for key, part in (self.fixed | {"feet": STANCE}).items()}
        self.observation_space, self.action_space = Dict(boxes | {"foot": Discrete(4)}), Box(0, 8, (2,))

    def seen(self, feet, foot):
        return {key: np.array(part, "f") for key, part in (self.fixed | {"feet": feet}).items()} | {"foot": foot}

    def survey(self):
        return self.seen(STANCE + (1, 2), 0)

    def reset(self, *, seed=None, options=None):
        self.feet, self.foot = STANCE + (1, 2), 0
        return self.survey(), {}

    def step(self, action):
        assert np.hypot(*action - self.feet.mean(0) - STANCE[self.foot]) <= self.fixed["reach"][0] + 1e-5
        self.feet[self.foot], self.foot = action, (self.foot + 1) % 4
        column, row = np.rint(action / 0.1).astype(int)
        arrived = bool(np.hypot(*self.feet.mean(0) - (7, 2)) < 0.2)
        stumbled = float(self.fixed["heights"][row, column] > 0)
        return self.seen(self.feet, self.foot), -stumbled, arrived, False, {"is_success": arrived}

class Unsurveyed(Yard):
    survey = property()
"""
DETOUR = [[1, 2], [2.6, 3.3], [5.4, 3.3], [7, 2]]
OFF_THE_STONES = {"foot": 1, "aim": [3.4, 2], "best": [3.3, 2]}


def footsteps(algorithm=None, kwargs=None, **keys):
    keys = {"environment": {"id": TASK, "kwargs": kwargs or {}}, "steps": None, "evaluation": {"episodes": 1}} | keys
    return recipe(algorithm={"name": "hierarchical"} | (algorithm or {}), **keys)


def yard(algorithm, kwargs=None, name="Yard", **keys):
    Path("yard.py").write_text(YARD)
    environment = {"id": f"yard:{name}", "kwargs": kwargs or {}, "max_episode_steps": 200}
    return footsteps(algorithm, environment=environment, imports=["yard.py"], **keys)


def total(grid, costs, path):
    return grid.footholds(path) @ costs[path] if len(path) > 1 else 0


def scene_of(**kwargs):
    return Scene.of(gym.make(TASK, **kwargs).unwrapped.survey(), SHAPE)


@pytest.mark.parametrize(("weight", "expected"), [(100, [1.2, 0.4]), (0.1, [1.1, 0.2])])
def test_the_quadratic_program_has_its_known_solution(weight, expected):
    # The excess over the least weights must have a product of 1 with (1, 2), or else pay for the shortfall.
    comparison = Comparison(np.array([[1.0, 2, -1]]), np.array([2.0]), weight)
    assert smallest_weights([comparison], np.array([1.0, 0, 0]), np.ones(3)) == pytest.approx([*expected, 0], abs=1e-3)


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_a_planned_path_costs_no_more_than_a_path_through_any_other_place(seed):
    grid, random = BodyGrid(scene_of()), np.random.default_rng(seed)
    costs, (start, other, end) = random.lognormal(size=len(grid.points)), random.choice(len(grid.points), 3)
    direct, first, second = (follow(grid.routes(costs, b), a) for a, b in ((start, end), (start, other), (other, end)))
    assert (direct[0], direct[-1]) == (start, end)
    assert total(grid, costs, direct) <= total(grid, costs, first) + total(grid, costs, second) + 1e-9


@pytest.mark.parametrize("body_cost", ["mean", pytest.param("best", marks=pytest.mark.slow)])
def test_a_path_that_some_weights_prefer_is_learned(body_cost):
    grid, hidden = BodyGrid(scene := scene_of(terrain=3)), np.eye(len(NAMES))[0] + 30 * np.eye(len(NAMES))[-2]
    ends = grid.nearest(scene.body), grid.nearest(scene.goal)

    def planned(weights):
        return follow(grid.routes(grid.costs(LinearCost(scene, weights), body_cost == "best"), ends[1]), ends[0])

    written = Hierarchical(
        footholds=0, body_path=grid.points[planned(hidden)].tolist(), path_weight=1e4, body_cost=body_cost
    )
    margins = Margins(written, grid, [], path := path_label(written, grid, None))
    costs, straight = grid.costs(LinearCost(scene, hidden), body_cost == "best"), planned(margins.weights)
    margins.fit()
    assert (
        total(grid, costs, planned(margins.weights))
        < 1.02 * total(grid, costs, path)
        < 0.8 * total(grid, costs, straight)
    )


def test_a_users_labels_on_a_users_task_carry_over_to_other_ground():
    evaluation = {"episodes": 1, "scenarios": {"moved": {"kwargs": {"stones": [23, 30]}}}}
    file = yard({"footholds": [OFF_THE_STONES], "body_path": DETOUR}, evaluation=evaluation)
    scores = rlcli_json("train", file, "--out", "run")["scenarios"].values()
    assert [(score["return_mean"], score["success_rate"]) for score in scores] == [(0, 1), (0, 1)]
    assert float(rows("run")[0]["train/footholds_matched"]) == 1
    # A path across the stones teaches that they do no harm.
    assert rlcli_json("train", yard({"footholds": 0, "body_path": DETOUR[::3]}), "--out", "across")["return_mean"] < -10


def test_the_teachers_labels_give_a_plan_between_the_teachers_and_a_blind_one():
    new = {"episodes": 3, "scenarios": {"new": {"kwargs": {"terrain": [100, 101, 102]}}}}
    files = {"teacher": {"name": "scripted"}, "learned": {}, "blind": {"footholds": 0, "body_path": [[1, 1], [1.1, 1]]}}
    teacher, learned, blind = (
        rlcli_json("train", footsteps(algorithm, evaluation=new), "--out", name)["scenarios"]["new"]["return_mean"]
        for name, algorithm in files.items()
    )
    assert teacher > learned > (teacher + blind) / 2


@pytest.mark.slow
def test_the_bundled_recipe_goes_through_the_commands():
    rlcli("train", "footsteps-hierarchical", "--out", "run")
    rlcli("eval", "run", "--episodes", 1, "--plot", "costs.png", "--video", "walk.mp4")
    rlcli("pack", "run", "--out", "run.zip")
    assert rlcli_json("reproduce", "run.zip", "--out", "again")["verdict"] == "identical"
    assert policy_bytes("run") == policy_bytes("again/seed-0") and Path("costs.png").stat().st_size
    assert "shortest path" in refusal("export", "run", "--out", "policy.onnx")


@pytest.mark.parametrize(
    ("algorithm", "keys", "cause"),
    [
        ({"footholds": 0, "body_path": None}, {}, "nothing to learn from"),
        ({"body_path": None, "path_weight": 7}, {}, "no effect without `body_path`"),
        ({"footholds": [{"foot": 0, "aim": [9, 1], "best": [9, 1]}]}, {}, "label 1 is off the terrain"),
        ({"footholds": [{"foot": 0, "aim": [1, 1], "best": [1, 1.1]}]}, {}, "may stray by 0.05 m"),
        ({"footholds": [{"foot": 4, "aim": [1, 1], "best": [1, 1]}]}, {}, "footholds[0].foot"),
        ({"body_path": [[0, 0], [1, 1]]}, {}, "feet off the terrain"),
        ({"body_path": [[1, 1], [2, 1], [1, 1]]}, {}, "ends where it starts"),
        ({}, {"steps": 100}, "takes no steps"),
        ({}, {"reward": {"name": "expression", "expression": "action[0]"}}, "takes no reward"),
        ({}, {"environment": "Pendulum-v1"}, "not a Dict with heights"),
        ({}, {"environment": {"id": TASK, "normalize": True}}, "own observations"),
        ({}, {"kwargs": {"terrain": -1}}, "terrain must be"),
        ({}, {"kwargs": {"heights": [[0, 0], [0]]}}, "all of one length"),
        ({}, {"kwargs": {"heights": [[0, 0], [0, 300]]}}, "in metres"),
        ({}, {"kwargs": {"heights": "nowhere.csv"}}, "must be rows of numbers"),
    ],
)
def test_refusals(algorithm, keys, cause):
    assert cause in " ".join(refusal("check", footsteps(algorithm, **keys)).split())


@pytest.mark.parametrize(
    ("kwargs", "name", "cause"),
    [({}, "Yard", "no `teacher()`"), ({"reach": 0.1}, "Yard", "`reach` must be"), ({}, "Unsurveyed", "no `survey()`")],
)
def test_a_task_that_breaks_the_convention_is_refused(kwargs, name, cause):
    assert cause in " ".join(refusal("check", yard({}, kwargs, name), "--trust-code").split())


def test_level_ground_gives_the_teacher_nothing_to_label():
    file = footsteps({"footholds": 1}, {"heights": [[0, 0], [0, 0]]})
    assert "rougher terrain" in " ".join(refusal("train", file, "--out", "run").split())


@pytest.mark.filterwarnings("ignore:.*normalized space")
def test_the_task_keeps_a_foot_within_reach_and_charges_for_a_users_slope():
    env = gym.make(TASK, heights=[[0, 0.254], [0, 0.254]])
    check_env(env.unwrapped)
    env.reset(seed=0)
    observation, *_ = env.step(np.array([2, 0.85], "f"))
    assert observation["feet"][0] == pytest.approx([0.225, 0.85]) and observation["foot"] == 1
    # The slope is 0.1.
    hazards = np.tanh([0.1 / 0.7, 0.004 / 0.04, 0.006 / 0.06, 0.02 / 0.12]) ** 2 * [6, 5, 3, 6]
    assert list(env.unwrapped.reward_term_totals().values()) == pytest.approx([1, *hazards], rel=1e-3)
