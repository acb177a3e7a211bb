"""Expressions and shaping."""

import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlcli.demonstrations.transitions import Transitions
from rlcli.recipe.expressions import compute
from support.commands import QUICK_PPO, policy_bytes, recipe, refusal, rlcli, rows, toy, train
from support.trainees import trained

# Three steps, along the last axis: as many as an observation has entries, so that a mix-up of axes has no error.
VALUES = {"obs": np.array([[3.0, 0, 1], [4, 1, 1], [0, 0, 1]]), "parts": {"arm": np.arange(12).reshape(2, 2, 3)}}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-abs(obs[0] - 1)", [-2, -1, 0]),
        ("norm(obs[:2])", [5, 1, math.sqrt(2)]),
        ("sum(obs * [1, 10, 100])", [43, 10, 111]),
        ("sum(obs * obs[-1])", [0, 0, 3]),
        ("max(obs) - min(obs[0], obs[1], 2)", [2, 1, 0]),
        ("0 < obs[0] <= 1", [0, 0, 1]),
        ("(obs[0] > 0) + (obs[1] > 0)", [2, 1, 2]),
        ("2 if obs[0] > 2 or not obs[0] else -1", [2, 2, -1]),
        ("parts['arm'][1, 0] + mean(parts['arm'][:, 1])", [12, 14, 16]),
        ("cos(pi) * 1_000 +\n 1e-1", [-999.9] * 3),
    ],
)
def test_known_answers(text, expected):
    assert compute(text, VALUES, 3).tolist() == pytest.approx(expected)


@given(
    st.recursive(
        st.sampled_from(["obs[0]", "obs[-2]", "2", "0.5"]),
        lambda inner: (
            st.builds("{} {} {}".format, inner, st.sampled_from("+-*"), inner)
            | st.builds("{}({})".format, st.sampled_from(["", "-", "abs"]), inner)
        ),
        max_leaves=8,
    )
)
def test_each_step_is_what_python_gives(text):
    expected = [eval(text, {"obs": column}) for column in VALUES["obs"].T.tolist()]
    assert compute(text, VALUES, 3).tolist() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("obs", "gives the shape (4,), where one number is needed"),
        ("obs[4]", "obs[4] does not fit the shape (4,)"),
        ("action[0]", "action[0] does not fit a single number"),
        ("ob[0]", "there is no ob here. Did you mean obs?"),
        ("np.abs(obs[0])", "is not arithmetic"),
        ("obs.__class__", "is not arithmetic"),
        ("open('x')", "there is no function called open"),
        ("obs[0] ^ 2", "write a power as **"),
        ("sum(obs * [1, 2])", "joins arrays of different sizes"),
        ("clip(obs[0])", "clip takes 3 arguments"),
        ("(obs[0]", "cannot be read"),
        ("-" * 1999 + "1", "nested too deeply"),
        ("1+" * 1000 + "1", "longer than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_expression_is_refused(text, cause):
    message = refusal("check", recipe(reward={"expression": text}))
    assert "reward.expression: " in message and cause in message


def test_an_expression_that_is_not_finite_stops_the_run():
    assert (
        "`log(obs[0] - 9)` gave nan"
        in rlcli("train", recipe(reward={"expression": "log(obs[0] - 9)"}), status=1).stderr
    )


def test_an_expression_sees_raw_values_and_the_score_stays_the_tasks_own():
    environment = toy(kwargs={"observations": "tuple", "actions": "offset"}, normalize=True, frame_stack=2)
    inside = "(-1 <= action <= 1) * (-1 <= obs['obs_0'] <= 1) * (abs(next_obs['obs_1'][1, 0]) <= 0.4001)"
    paid = train(environment=environment, reward={"expression": f"1000 * {inside}"})
    assert {row["reward/expression"] for row in rows("run")} == {"1000.0"}
    assert abs(paid["return_mean"]) < 12 and abs(float(rows("run")[-1]["return_mean"])) < 12


def test_the_tasks_reward_as_an_expression_trains_the_same_policy():
    own, written = (trained(**keys).learner.actor.state_dict() for keys in ({}, {"reward": {"expression": "reward"}}))
    assert all(value.equal(written[name]) for name, value in own.items())


def test_value_iteration_finds_that_shaping_keeps_the_optimal_policy():
    gamma, lake = 0.9, gym.make("FrozenLake-v1").unwrapped
    outcomes = [(s, a, *outcome) for s, by in lake.P.items() for a in by for outcome in by[a]]
    states, actions, chances, arrivals, rewards, ends = map(np.array, zip(*outcomes, strict=True))
    steps = Transitions(
        {"obs": states[:, None]}, actions[:, None].astype("f"), {"obs": arrivals[:, None]}, ends, ends, rewards
    )

    def q_values(bonus):
        keys = {"environment": "FrozenLake-v1", "algorithm": QUICK_PPO | {"gamma": gamma}, "steps": 32}
        paid = rewards + trained(reward={"bonuses": [bonus]}, **keys).paying._accounts[1].model.score(steps)
        q = np.zeros((16, 4))
        for _ in range(300):
            q = np.bincount(4 * states + actions, chances * (paid + gamma * ~ends * q.max(1)[arrivals])).reshape(16, 4)
        return q

    def best(q):
        return np.isclose(q, q.max(1, keepdims=True), atol=1e-9, rtol=0).tolist()

    plain = q_values({"name": "expression", "expression": "0"})
    shaped = q_values({"name": "potential", "expression": "3 * sin(obs)"})
    np.testing.assert_allclose(shaped, plain - 3 * np.sin(np.arange(16))[:, None], atol=1e-9)
    assert best(shaped) == best(plain)
    # The usual mistake, of keeping the potential at a termination, does change it.
    assert best(q_values({"name": "expression", "expression": "3 * (0.9 * sin(next_obs) - sin(obs))"})) != best(plain)


def test_shaping_keeps_the_potential_at_a_time_limit():
    keys = {
        "algorithm": QUICK_PPO | {"gamma": 0.5},
        "reward": {"bonuses": [{"name": "potential", "expression": "obs"}]},
    }
    for name, environment in (("cut", toy("Clock", max_episode_steps=1)), ("ended", toy("Clock", {"ends_at": 1}))):
        train(name, environment=environment, **keys)
    assert [rows(name)[0]["reward/potential"] for name in ("cut", "ended")] == ["0.5", "0.0"]
    assert policy_bytes("cut") != policy_bytes("ended")
