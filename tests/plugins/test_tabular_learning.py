import signal
from pathlib import Path

import numpy as np
import pytest

import rlcli as api
from rlcli.policies.snapshot import Snapshot
from rlcli.tasks.grid import GridTask
from rlcli_plugins.tabular.planner import latest_is_best
from support.commands import assert_same_run, recipe, refusal, rlcli, rows, toy, train

GRID = "rlcli/Gridworld-v0"
MODEL_FREE = ["monte_carlo", "td_lambda", "sarsa", "q_learning"]
LEARNED = {"name": "policy_iteration", "model": "learned", "iterations": 6, "trials": 3}
TAUGHT = {"steps": None, "demonstrations": {"expert": "gridworld-value-iteration", "episodes": 10}}


def table(run="run"):
    return Snapshot.read(Path(run, "checkpoints/last/policy.safetensors")).weights["action_values"].numpy()


def corridor(cells, n_envs=1, limit=200, **rewards):
    kwargs = {"map": [cells], "slip": 0, "rewards": rewards}
    return {"id": GRID, "kwargs": kwargs, "n_envs": n_envs, "max_episode_steps": limit}


@pytest.mark.parametrize("name", [*MODEL_FREE, pytest.param("e3", marks=pytest.mark.slow)])
def test_a_time_limit_keeps_its_value_and_an_ending_has_none(name):
    # Each step pays 1, which is worth 2 if it goes on, and the step to the right ends the episode.
    keys = {"algorithm": {"name": name, "gamma": 0.5}, "reward": {"expression": "1"}, "steps": 1200, "log_every": 1200}
    train(environment=corridor("SG", n_envs=3, limit=2), **keys)
    assert table()[0].max() == pytest.approx(2, abs=0.1) and table()[0, 2] == pytest.approx(1)


@pytest.mark.parametrize("name", MODEL_FREE)
def test_only_q_learning_values_another_policy_than_its_own(name):
    # At random: v = 1 / 4 + (gamma * v - 0.04) / 2, from a cell between a goal and an ending that pays nothing.
    train(
        environment=corridor("XSG", 4, X=0),
        algorithm={"name": name, "gamma": 0.8, "epsilon": 1},
        steps=3000,
        log_every=3000,
    )
    assert table()[1, 1] == pytest.approx(-0.04 + 0.8 * (1 if name == "q_learning" else 0.23 / 0.6), abs=0.08)


@pytest.mark.parametrize(("decay", "reached"), [(0, [0, 0, 1]), (0.5, [0.25, 0.5, 1])])
def test_a_trace_carries_an_error_back(decay, reached, monkeypatch):
    monkeypatch.setattr("rlcli_plugins.tabular.model_free.TraceLearner.choose", lambda *_: 2)
    algorithm = {"name": "td_lambda", "gamma": 1, "trace_decay": decay, "learning_rate": 1}
    train(environment=corridor("S..G", **{".": 0}), algorithm=algorithm, steps=3)
    assert table()[:3, 2].tolist() == reached


@pytest.mark.slow
@pytest.mark.parametrize("name", MODEL_FREE)
def test_the_model_free_methods_approach_the_planners_values(name):
    train("planned", environment=GRID, algorithm="value_iteration", steps=None)
    train(environment={"id": GRID, "n_envs": 8}, algorithm=name, steps=400_000)
    path = [8, 4, 0, 1, 2]
    assert table().max(1)[path] == pytest.approx(table("planned").max(1)[path], abs=0.04)


def test_e3_reaches_what_a_random_walk_would_not():
    # At random, a pit would end nearly every episode long before the goal.
    kwargs = {"map": ["X" * 10, "S........G", "X" * 10], "slip": 0}
    result = train(environment={"id": GRID, "kwargs": kwargs}, algorithm={"name": "e3", "known_after": 2}, steps=400)
    assert result["return_mean"] == pytest.approx(1 - 8 * 0.04) and float(rows("run")[-1]["train/known_states"]) == 9


@pytest.mark.parametrize(
    "keys",
    [
        {"algorithm": "td_lambda", "environment": {"id": GRID, "n_envs": 2}, "steps": 400},
        pytest.param({"algorithm": "monte_carlo", "environment": GRID, "steps": 400}, marks=pytest.mark.slow),
        pytest.param({"algorithm": "e3", "environment": GRID, "steps": 600}, marks=pytest.mark.slow),
        {"algorithm": LEARNED, "environment": GRID} | TAUGHT,
    ],
)
def test_it_resumes_exactly(keys, monkeypatch):
    train("whole", **keys)
    steps, step = iter(range(10**6)), GridTask.step

    def stopping(env, action):
        if next(steps) == 130:
            signal.raise_signal(signal.SIGTERM)
        return step(env, action)

    monkeypatch.setattr(GridTask, "step", stopping)
    rlcli("train", "recipe.yaml", "--out", "run", status=143)
    rlcli("train", "--resume", "run")
    assert_same_run("whole", "run")


def test_the_model_learner_finds_the_teachers_path_and_counts_its_trials():
    train(environment=GRID, algorithm=LEARNED, **TAUGHT)
    assert table().argmax(1)[[8, 4, 0, 1, 2]].tolist() == [3, 3, 2, 2, 2] and rows("run")[-1]["episodes"] == "18"


def test_the_model_learner_takes_only_rewards_from_the_tasks_table(monkeypatch):
    train("teacher", environment=corridor("S..G"), algorithm="value_iteration", steps=None)
    rlcli("record", "teacher", "--out", "shown.npz", "--episodes", 2)
    keys = {"environment": corridor("S..G"), "algorithm": LEARNED, "demonstrations": "shown.npz", "steps": None}
    train(**keys)
    assert table()[0, 2] == pytest.approx(table("teacher")[0, 2])
    monkeypatch.delattr(GridTask, "transition_table")
    monkeypatch.delattr(GridTask, "P")
    assert "Write the reward as an `expression`" in " ".join(refusal("check", "recipe.yaml").split())
    assert train("own", **keys, reward={"expression": "next_obs == 3"})["return_mean"] == pytest.approx(0.92)
    rlcli("record", "teacher", "--out", "shown.npz", "--episodes", 1, "--force")
    assert "too few to fit a model" in " ".join(refusal("check", "recipe.yaml").split())


def test_a_later_plan_is_kept_unless_its_trials_are_clearly_worse():
    assert latest_is_best(np.array([[1.0, 0, 1, 1], [1, 0, 0, 1]]))
    assert not latest_is_best(np.array([[1.0, 1, 1, 1], [0.9, 0.9, 0.9, 0.9]]))


def test_a_table_is_handed_on_unless_it_depends_on_the_time():
    stages = [{"name": "plan", "algorithm": "value_iteration"}, {"name": "learn", "algorithm": "sarsa"}]
    train(environment=GRID, algorithm=None, stages=stages, steps=20)
    assert table()[8].max() == pytest.approx(0.69, abs=0.05)
    stages[0]["algorithm"] = {"name": "value_iteration", "horizon": 9}
    assert "time-dependent" in refusal("check", recipe(environment=GRID, algorithm=None, stages=stages))


@pytest.mark.parametrize("kind", ["multi_offset", "multi_binary"])
def test_each_observation_has_a_row_of_its_own(kind):
    train(environment=toy(kwargs={"observations": kind, "actions": "offset"}), algorithm="q_learning", steps=500)
    assert table().any(1).all()


@pytest.mark.slow
def test_a_tuple_is_looked_up_as_it_was_learned():
    train(environment="Blackjack-v1", algorithm="monte_carlo", steps=2000)
    hands = np.indices((32, 11, 2)).reshape(3, -1)
    assert table().argmax(1).any() and (api.load("run").predict(tuple(hands)) == table().argmax(1)).all()
    rlcli("eval", "run", "--plot", "table.png")


@pytest.mark.slow
@pytest.mark.parametrize("task", [GRID, "FrozenLake-v1", "CliffWalking-v1", "rlcli/Bandit-v0"])
def test_it_is_drawn_and_exported(task):
    train(environment=task, algorithm={"name": "value_iteration", "horizon": 30}, steps=None)
    rlcli("eval", "run", "--plot", "table.png")
    for suffix in ("onnx", "pt2"):
        rlcli("export", "run", "--out", f"policy.{suffix}")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"environment": "CartPole-v1", "algorithm": "sarsa"}, "has continuous observations"),
        ({"algorithm": {"name": "sarsa", "epsilon": {"linear": [2, 0]}}}, "at most 1"),
        ({"algorithm": "e3", "reward": {"bonuses": ["vime"]}}, "changes in training"),
        ({"environment": "CliffWalking-v1", "algorithm": LEARNED} | TAUGHT, "a time limit"),
    ],
)
def test_what_cannot_be_learned_is_refused(keys, message):
    assert message in " ".join(refusal("check", recipe(**{"environment": GRID} | keys)).split())
