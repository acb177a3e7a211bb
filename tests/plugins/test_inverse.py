import signal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

import rlcli as api
from rlcli.imitation_library import imitation
from rlcli.policies.snapshot import Snapshot
from rlcli_plugins.inverse.likelihood import soft_solution
from rlcli_plugins.inverse.linear import LinearModel
from rlcli_plugins.tabular.table import Table
from support.commands import assert_same_run, recipe, refusal, rlcli, rows, train

ACTIONS = ["one_hot(action, 4)"]
SHARES = [0.1, 0.2, 0.3, 0.4]


def shown(actions, steps=1, limit=1, cell=0, **keys):
    """On a lake with no holes, each episode repeats one of the actions in that cell."""
    taken, last = np.repeat(actions, steps), np.arange(len(actions) * steps) % steps == steps - 1
    cells = {name: np.full_like(taken, cell) for name in ("observations", "next_observations")}
    np.savez("shown.npz", **cells, actions=taken, terminations=np.zeros_like(last), truncations=last)
    lake = {"id": "FrozenLake-v1", "kwargs": {"desc": ["SF", "FF"]}, "max_episode_steps": limit}
    return {"environment": lake, "demonstrations": "shown.npz", "algorithm": "value_iteration", "steps": None} | keys


def in_shares(**keys):
    return shown(np.repeat(range(4), [1, 2, 3, 4]), **keys)


def figures(name, run="run"):
    last = rows(run)[-1]
    return {key.removeprefix(f"{name}/"): float(x) for key, x in last.items() if key.startswith(f"{name}/")}


def weights(name):
    return [value for key, value in figures(name).items() if key.startswith("weight_")]


@pytest.mark.parametrize("method", ["projection", "max_margin"])
def test_the_mixture_has_the_teachers_shares(method):
    train(**in_shares(reward={"name": "apprenticeship", "features": ACTIONS, "method": method, "tolerance": 0.01}))
    found = np.zeros(4)
    for member in Snapshot.read(Path("run/checkpoints/last/policy.safetensors")).mixture:
        found[member.weights["choices"][0, 0]] += member.share
    assert found == pytest.approx(SHARES, abs=1e-4)
    margins = [float(row["apprenticeship/margin"]) for row in rows("run")]
    # The first policy always takes the last action. After the second, the best mixture takes it 55% of the time.
    assert margins[:2] == pytest.approx([0.5**0.5, 0.095**0.5], abs=1e-4)
    assert margins[-1] <= 0.01 < margins[-2]
    assert (len(margins) == 4) == (method == "max_margin")


def test_with_a_least_weight_only_shortfalls_count():
    # The four actions cost (2, 9), (1, 5), (3, 0) and (9, 9).
    costs = [f"-sum({each} * one_hot(action, 4))" for each in ([2, 1, 3, 9], [9, 5, 0, 9])]
    train(**shown([0], reward={"name": "apprenticeship", "features": costs, "least_weight": 0.1, "keep": "closest"}))
    first, second = rows("run")
    # Equal weights choose the third, which falls short by 1 in the first cost. The second beats the teacher in both.
    assert [float(first[f"apprenticeship/{name}"]) for name in ("margin", "weight_0")] == pytest.approx([1, 0.5**0.5])
    assert float(second["apprenticeship/distance"]) == 0 and api.load("run").predict(0) == 1
    assert weights("apprenticeship") == pytest.approx([0.99**0.5, 0.1])


def test_a_planner_stops_when_it_repeats_itself():
    # No policy is ever in the last cell at the start.
    train(**shown([0], cell=3, reward={"name": "apprenticeship", "features": ["obs == 0", "action == 0"]}))
    assert figures("apprenticeship")["round"] == 3 and figures("apprenticeship")["margin"] == 1


def test_a_cut_recording_counts_only_if_the_task_is_stationary():
    reward = {"name": "apprenticeship", "features": ACTIONS, "gamma": 1}
    assert "cut off after 3 steps" in refusal("check", recipe(**shown([2], 3, 12, reward=reward)))
    rlcli("check", recipe(**shown([2], 3, 12, reward=reward | {"gamma": 0.1})))
    train(**shown([2], 3, 12, reward=reward | {"stationary": True}))
    assert figures("apprenticeship")["distance"] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("name", ["apprenticeship", "max_entropy"])
def test_the_saved_reward_is_the_logged_one_and_trains_another_run(name):
    train(**in_shares(reward={"name": name, "features": [*ACTIONS, "next_obs == 3"]}))
    logged, saved = weights(name), api.load_reward("run")
    assert saved.predict([0, 0, 1], [1, 2, 1], [0, 0, 3]) == pytest.approx([*logged[1:3], logged[1] + logged[4]])
    train("again", **in_shares(reward={"name": "saved", "from": "run"}, demonstrations=None))
    assert api.load("again").predict(0) == 3


def test_thousands_of_weights_stay_out_of_the_log():
    train(**in_shares(reward={"name": "apprenticeship", "features": ["one_hot(4 * obs + action, 5000)"], "rounds": 4}))
    assert not weights("apprenticeship") and len(api.load_reward("run").network.weights) == 5000


@pytest.mark.parametrize(
    ("name", "algorithm", "steps", "scores"),
    [
        ("apprenticeship", "value_iteration", None, 2),
        ("apprenticeship", {"name": "value_iteration", "model": "learned", "iterations": 3, "trials": 2}, None, 60),
        ("apprenticeship", "q_learning", 400, 130),
        ("max_entropy", "q_learning", 200, 50),
    ],
)
def test_it_resumes_exactly(name, algorithm, steps, scores, monkeypatch):
    reward = {"name": name, "features": [*ACTIONS, "obs"], "stationary": True}
    reward |= {"rounds": 4} if name == "apprenticeship" else {}
    train("whole", **in_shares(limit=7) | {"reward": reward, "algorithm": algorithm, "steps": steps})
    score, calls = LinearModel.score, iter(range(1, 10**6))

    def stopping(*arguments):
        if next(calls) == scores:
            signal.raise_signal(signal.SIGTERM)
        return score(*arguments)

    monkeypatch.setattr(LinearModel, "score", stopping)
    rlcli("train", "recipe.yaml", "--out", "run", status=143)
    rlcli("train", "--resume", "run")
    assert_same_run("whole", "run")


@pytest.mark.parametrize(
    ("reward", "keys", "cause"),
    [
        ({"features": ["obs + reward"]}, {}, "hidden"),
        ({"features": ["obs", "obs[2]"]}, {}, "features[1]"),
        ({"features": ["one_hot(obs, 1e9)"]}, {}, "from 1 to 20,000"),
        ({"features": ["one_hot([obs, obs], 3)"]}, {}, "one number"),
        ({"features": ["one_hot(obs, 20000)", "obs"]}, {}, "20,001 entries"),
        ({"least_weight": 0.5}, {}, "nothing to learn"),
        ({}, {"environment": "CliffWalking-v1"}, "max_episode_steps"),
        ({}, {"demonstrations": None}, "has none"),
        ({"name": "max_entropy"}, {"environment": "CartPole-v1", "algorithm": "ppo", "steps": 9}, "needs a table"),
        ({"name": "max_entropy"}, {"algorithm": "a3c", "steps": 9}, "earlier stage"),
        ({"name": "max_entropy"}, {"environment": {"id": "Taxi-v4", "max_episode_steps": 10**9}}, "GB of memory"),
    ],
)
def test_bad_input_is_refused_with_its_cause(reward, keys, cause):
    written = in_shares(reward={"name": "apprenticeship", "features": ACTIONS} | reward) | keys
    assert cause in refusal("check", recipe(**written))


def test_a_feature_that_is_not_finite_is_named():
    written = recipe(**in_shares(reward={"name": "apprenticeship", "features": ["obs", "log(action)"]}))
    assert "`log(action)` gave NaN or infinity" in rlcli("train", written, status=1).stderr


def test_max_entropy_on_one_step_is_a_softmax():
    train(**in_shares(reward={"name": "max_entropy", "features": ACTIONS, "penalty": 0, "tolerance": 1e-7}))
    assert softmax(weights("max_entropy")) == pytest.approx(SHARES, abs=1e-6)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([1, 0.7]), st.sampled_from([1, 2, 5, 25, 26, 60]))
def test_the_sparse_objective_is_imitations_with_an_absorbing_state(seed, gamma, horizon):
    random, (state, action, reached) = np.random.default_rng(seed), np.indices((4, 3, 4)).reshape(3, -1)
    chances, ends = random.dirichlet(np.ones(4), 12).ravel(), random.random(48) < 0.2
    table, starts = Table(4, 3, state, action, chances, reached, 0 * chances, ends), random.dirichlet(np.ones(4))
    dense, paid = np.zeros((5, 3, 5)), random.normal(size=4)
    np.add.at(dense, (state, action, np.where(ends, 4, reached)), chances)
    dense[4, :, 4] = 1
    task = SimpleNamespace(horizon=horizon, state_dim=5, action_dim=3, transition_matrix=dense)
    values = imitation("algorithms.mce_irl").mce_partition_fh(task, reward=np.append(paid, 0), discount=gamma)[0]
    uniform_entropy = np.log(3) * (gamma ** np.arange(horizon)).sum()
    value, _ = soft_solution(table, np.tile(paid, (3, 1)), starts, gamma, horizon)
    assert value == pytest.approx(starts @ values[0, :4] - uniform_entropy)

    rewards, nudge = random.normal(size=(2, 3, 4))
    up, down = (soft_solution(table, rewards + by * nudge, starts, gamma, horizon)[0] for by in (1e-5, -1e-5))
    counts = soft_solution(table, rewards, starts, gamma, horizon)[1]
    assert (counts * nudge).sum() == pytest.approx((up - down) / 2e-5, abs=1e-7)
