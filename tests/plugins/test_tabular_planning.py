from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from rlcli.policies.snapshot import Snapshot
from rlcli_plugins.tabular.planner import Planner
from rlcli_plugins.tabular.solving import Solver
from rlcli_plugins.tabular.table import Table
from support.commands import recipe, refusal, rlcli, rlcli_json, train

GRID = "rlcli/Gridworld-v0"
# From state 5, action -1 takes 1 and ends. Action 0 goes on to state 6, where either action pays 3.
OWN = """
import gymnasium as gym

class Fork(gym.Env):
    def __init__(self, first=(1.0, 7, 1.0, True), starts=(1, 0, 0), as_lists=False):
        self.observation_space, self.action_space = gym.spaces.Discrete(3, start=5), gym.spaces.Discrete(2, start=-1)
        last = [(1.0, 7, 3.0, True)]
        self.model = {5: {-1: [first], 0: [(1.0, 6, 0.0, False)]}, 6: {-1: last, 0: last}}
        self.P = [list(each.values()) for each in self.model.values()] if as_lists else self.model
        self.initial_state_distrib = starts

    def reset(self, *, seed=None, options=None):
        self.state = 5
        return 5, {}

    def step(self, action):
        _, self.state, reward, ends = self.model[self.state][action][0]
        return self.state, reward, ends, False, {}
"""


def plan(out="run", environment=GRID, algorithm="value_iteration", **keys):
    train(out, environment=environment, algorithm=algorithm, steps=None, **keys)
    return Snapshot.read(Path(out, "checkpoints/last/policy.safetensors")).weights["action_values"].numpy()


def fork(**kwargs):
    Path("own.py").write_text(OWN)
    return {"imports": ["own.py"], "environment": {"id": "own:Fork", "kwargs": kwargs}, "steps": None}


def linear_program(model, gamma):
    """The least values that no action's backup exceeds."""
    rows, bounds = [], []
    for state, by_action in model.items():
        for outcomes in by_action.values():
            rows.append(-np.eye(1, len(model), state)[0])
            bounds.append(-sum(chance * reward for chance, _, reward, _ in outcomes))
            for chance, following, _, ends in outcomes:
                rows[-1][following] += gamma * chance * (not ends)
    return linprog(np.ones(len(model)), rows, bounds, bounds=(None, None)).x


@pytest.mark.parametrize(
    ("task", "name"),
    [(GRID, "policy_iteration"), ("FrozenLake-v1", "value_iteration"), ("Taxi-v4", "policy_iteration")],
)
def test_the_values_solve_the_linear_program(task, name):
    assert plan("run", task, name).max(1) == pytest.approx(linear_program(gym.make(task).unwrapped.P, 0.99), abs=1e-5)


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(1, 9), st.sampled_from([0, 0.5, 0.99]), st.sampled_from([0, 0.2]))
def test_both_planners_solve_random_models(seed, states, gamma, ending):
    draw, (state, action, _) = np.random.default_rng(seed), np.indices((states, 3, 2)).reshape(3, -1)
    chances, rows = draw.dirichlet([0.3, 0.3], states * 3).ravel(), len(state)
    outcomes = chances, draw.integers(states, size=rows), draw.normal(size=rows), draw.random(rows) < ending
    listed = list(zip(*outcomes, strict=True))
    model = {s: {a: listed[6 * s + 2 * a :][:2] for a in range(3)} for s in range(states)}
    table = Table(states, 3, state, action, *outcomes)
    solver = Solver(table, table.expected(table.reward), gamma)
    for found in (solver.value_iteration(), solver.policy_iteration()):
        assert found.action_values.max(0) == pytest.approx(linear_program(model, gamma), abs=1e-5)


def test_the_classic_world_has_the_textbooks_utilities():
    # The book also counts the cost of the cell in which a state lies.
    values = plan(algorithm={"name": "value_iteration", "gamma": 1}).max(1) - 0.04
    printed = [0.812, 0.868, 0.918, 0.762, 0.660, 0.705, 0.655, 0.611, 0.388]
    assert values[[0, 1, 2, 4, 6, 8, 9, 10, 11]] == pytest.approx(printed, abs=6e-4)


def test_with_no_discount_it_does_not_wait_for_ever():
    lake, algorithm = {"id": "FrozenLake-v1", "kwargs": {"is_slippery": False}}, {"name": "value_iteration", "gamma": 1}
    assert train(environment=lake, algorithm=algorithm, steps=None)["return_mean"] == 1


def test_values_that_never_settle_end_the_run_with_the_cause():
    algorithm = {"name": "value_iteration", "gamma": 1, "max_sweeps": 50}
    recipe(environment=GRID, algorithm=algorithm, reward={"expression": "1"}, steps=None)
    assert "no finite value" in " ".join(rlcli("train", "recipe.yaml", "--out", "run", status=1).stderr.split())
    rlcli("eval", "run", "--episodes", 1)


def test_potential_shaping_takes_the_potential_from_every_action_value():
    shaped = plan("shaped", reward={"bonuses": [{"name": "potential", "expression": "0.3 * obs - 1"}]})
    assert shaped == pytest.approx(plan() - (0.3 * np.arange(12) - 1)[:, None], abs=1e-5)


def test_it_plans_for_the_recipes_reward():
    plan(reward={"expression": "next_obs == 7"})
    assert rlcli_json("eval", "run", "--episodes", 20)["return_mean"] < -1


def test_with_a_horizon_the_policy_depends_on_the_time():
    # The cell that pays lies at one end, and the goal at the other. The best plan leaves just in time.
    kwargs = {"map": ["$S.G"], "rewards": {"$": 1, ".": 0, "G": 10}, "slip": 0}
    environment = {"id": GRID, "kwargs": kwargs, "max_episode_steps": 8}
    algorithm = {"name": "value_iteration", "gamma": 1, "horizon": 8}
    assert train(environment=environment, algorithm=algorithm, steps=None)["returns"] == [15, 15]


@pytest.mark.parametrize("algorithm", ["policy_iteration", {"name": "value_iteration", "horizon": 4}])
def test_expected_steps_are_those_of_real_episodes(algorithm, monkeypatch):
    expected, learn = [], Planner.learn
    monkeypatch.setattr(Planner, "learn", lambda x, *rest: (learn(x, *rest), expected.extend(x.expected_steps(0.9))))
    plan(environment={"id": GRID, "max_episode_steps": 6}, algorithm=algorithm)
    rlcli("record", "run", "--out", "played.npz", "--episodes", 500)
    played, (steps, counts) = np.load("played.npz"), expected
    episodes = np.split(played["observations"], np.flatnonzero(played["terminations"] | played["truncations"]) + 1)
    real = sum(np.bincount(states, 0.9 ** np.arange(len(states)), 12) for states in episodes) / 500
    assert np.bincount(steps.observations["obs"][:, 0], counts, 12) == pytest.approx(real, abs=0.07)


@pytest.mark.parametrize(("as_lists", "gamma", "best"), [(False, 0.9, 3), (True, 0.9, 3), (False, 0.2, 1)])
def test_a_users_own_model_need_not_count_from_zero(as_lists, gamma, best):
    assert (
        train(**fork(as_lists=as_lists), algorithm={"name": "value_iteration", "gamma": gamma})["return_mean"] == best
    )


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"first": [0.9, 7, 1, True]}, "for state 5 and action -1, the probabilities sum to 0.9"),
        ({"first": [1, 8, 1, True]}, "the next_state 8 is not in Discrete(3, start=5)"),
        ({"first": [1, 7, 1, False]}, "for state 7 and action -1, the probabilities sum to 0,"),
        ({"first": [-1, 7, 1, True]}, "is no chance"),
        ({"first": [1, 7, 1]}, "P[5][-1] has another form"),
        ({"first": [1, "end", 1, True]}, "`next_state` must be one number"),
        ({"starts": [1, 1, 0]}, "initial_state_distrib must be 3 chances"),
    ],
)
def test_a_faulty_model_is_refused(kwargs, message):
    file = recipe(**fork(**kwargs), algorithm="policy_iteration")
    assert message in " ".join(refusal("check", file, "--trust-code").split())


@pytest.mark.parametrize(
    ("environment", "settings", "message"),
    [
        ("CartPole-v1", {}, "has continuous observations"),
        ("Blackjack-v1", {}, "has no model"),
        ({"id": GRID, "frame_stack": 2}, {}, "behind `frame_stack`"),
        ({"id": GRID, "wrappers": [{"name": "ClipReward", "kwargs": {"max_reward": 0.5}}]}, {}, "ClipReward"),
        ({"id": GRID, "frame_stack": 7}, {}, "The limit is 10,000,000"),
        (GRID, {"trials": 3}, "is for `model: learned`"),
        (GRID, {"horizon": 5, "tolerance": 0.1}, "has no effect"),
        (GRID, {"horizon": 10**9}, "its limit is 1,000,000"),
        (GRID, {"model": "learned"}, "learns from demonstrations"),
    ],
)
def test_what_cannot_be_planned_is_refused(environment, settings, message):
    file = recipe(environment=environment, algorithm={"name": "value_iteration"} | settings, steps=None)
    assert message in " ".join(refusal("check", file).split())
