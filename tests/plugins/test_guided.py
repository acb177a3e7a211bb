"""Linear-Gaussian controllers, and guided policy search."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load
from scipy.linalg import solve_discrete_are
from scipy.stats import multivariate_normal

import rlcli as api
from rlcli.runs.observer import Observer
from rlcli_plugins.control.riccati import Quadratic
from rlcli_plugins.guided.improving import LocalProblem
from rlcli_plugins.guided.regression import Conditional
from support import linear_task
from support.commands import assert_same_run, policy_bytes, recipe, refusal, rlcli, rlcli_json, rows, train
from support.exports import Recording
from support.linear_task import A, B, Q, R
from support.seeing import NEAR, POINTS, POSE, reaching

TO_GO = solve_discrete_are(A, B, Q, R)
GAINS = -np.linalg.solve(R + B.T @ TO_GO @ B, B.T @ TO_GO @ A)
WRITTEN = "-2 * obs[0] ** 2 - obs[0] * obs[1] - sum([0, 1, 0.3] * obs ** 2) - sum([0.5, 0.2] * action ** 2)"
SMALL = {"iterations": 3, "samples": 2, "components": 1}


def linear(name="linear_gaussian", steps=50, conditions=2, **algorithm):
    shutil.copy(linear_task.__file__, ".")
    environment = {"id": "linear_task:Bare", "max_episode_steps": steps, "conditions": conditions, "replayable": True}
    algorithm = {"name": name, "init_std": 0.02, "components": 1} | algorithm
    keys = {"environment": environment, "algorithm": algorithm, "reward": {"expression": WRITTEN}}
    return keys | {"imports": ["linear_task.py"], "steps": None, "evaluation": {"episodes": 2, "every": 0}}


class Stop(Observer):
    """Presses Ctrl-C in the given iteration of the last stage."""

    def __init__(self, at, stage=""):
        self.at, self.stage, self.title = at, stage, ""

    def stage_started(self, run, title, *_):
        self.title = title

    def progressed(self, done):
        if done == self.at and self.title.endswith(self.stage):
            signal.raise_signal(signal.SIGINT)


def assert_resumes_exactly(stage="", **keys):
    train("whole", **keys)
    with pytest.raises(KeyboardInterrupt):
        api.train("recipe.yaml", out="run", observer=Stop(2, stage))
    assert rlcli_json("train", "--resume", "run")["exact"]
    assert_same_run("whole", "run")


def test_it_converges_to_lqr_and_each_step_meets_its_bound():
    result = train(**linear(iterations=15))
    logged = [(float(row["train/kl"]), float(row["train/kl_bound"])) for row in rows("run")]
    assert all(divergence <= bound for divergence, bound in logged) and logged[0][0] > 0.9 * logged[0][1]
    saved = load(policy_bytes("run"))
    np.testing.assert_allclose(saved["actor.gains"][:, 2], [GAINS] * 2, atol=0.02)
    best = -np.einsum("ci,ij,cj->c", saved["actor.starts"], TO_GO, saved["actor.starts"])
    np.testing.assert_allclose(result["returns"], best, rtol=1e-3)
    assert result["trials"] == 15 * 5 * 2
    Recording("run").check_program()


@given(st.integers(0, 10**6).map(np.random.default_rng), st.floats(0.05, 5))
@settings(max_examples=8)
def test_the_divergence_is_that_of_sampled_trajectories_and_within_the_bound(random, bound):
    def conditional(inputs, outputs, noise):
        shapes = (3, outputs, inputs), (3, outputs)
        return Conditional(*(0.5 * random.normal(size=x) for x in shapes), np.tile(noise * np.eye(outputs), (3, 1, 1)))

    costs = Quadratic(np.tile(np.eye(4), (3, 1, 1)), 3 * random.normal(size=(3, 4)))
    problem, old = LocalProblem(conditional(4, 2, 0.1), costs, 0, np.ones((2, 2))), conditional(2, 2, 0.5)
    new, divergence = problem.improved(old, bound, 0)
    assert 0.9 * bound <= divergence <= bound and problem.cost(new) < problem.cost(old)
    states, total = np.ones((20_000, 2)), 0
    for step in range(3):
        means = [states @ each.matrices[step].T + each.offsets[step] for each in (new, old)]
        actions = means[0] + random.multivariate_normal([0, 0], new.covariances[step], len(states))
        own, other = (
            multivariate_normal.logpdf(actions - mean, cov=x.covariances[step])
            for mean, x in zip(means, (new, old), strict=True)
        )
        total += (own - other).mean()
        states = np.hstack([states, actions]) @ problem.dynamics.matrices[step].T + problem.dynamics.offsets[step]
        states += random.normal(0, 0.1**0.5, states.shape)
    assert total == pytest.approx(divergence, rel=0.05, abs=0.01)


def test_the_density_is_that_of_each_steps_own_gaussian():
    train(**linear(steps=3, **SMALL))
    actor, random = api.load("run").graph.actor, np.random.default_rng(0)
    states, actions = random.normal(size=(6, 3)).astype("f"), random.normal(size=(6, 2)).astype("f")
    states[[0, 3]] = actor.starts[[1, 0]]
    found = actor.episode_log_prob(torch.tensor(states), torch.tensor(actions), torch.tensor([0, 1, 2] * 2))
    for row, which in enumerate([(1, 0), (1, 1), (1, 2), (0, 0), (0, 1), (0, 2)]):
        mean, root = actor.gains[which].numpy() @ states[row] + actor.offsets[which].numpy(), actor.roots[which].numpy()
        assert found[row] == pytest.approx(
            multivariate_normal.logpdf(actions[row], mean, root @ root.T) + 2 * np.log(50), rel=1e-3
        )


def test_an_action_at_its_bound_has_the_chance_of_being_clipped_to_it():
    train(**linear(steps=3, **SMALL))
    actor, means, covariance = api.load("run").graph.actor, np.array([70, 10]), np.array([[25, 9], [9, 16]])
    actor.take(np.zeros((1, 3)), [Conditional(np.zeros((1, 2, 3)), means[None], covariance[None])])
    found = actor.episode_log_prob(torch.zeros(1, 3), torch.tensor([[50.0, 12.0]]), torch.tensor([0]))
    # The first entry is nearly always clipped, and the second's spread is that which the first leaves.
    assert found == pytest.approx(multivariate_normal.logpdf(12, 10, 16 - 81 / 25) + np.log(50), abs=1e-3)


def test_gps_gives_a_network_that_acts_as_lqr_from_new_starts():
    keys = linear("gps", 30, 6, samples=2, iterations=8, warmup=6, n_batches=400, entropy=0.1)
    train(**keys)
    rlcli("record", "run", "--out", "new.npz", "--episodes", 4, "--set", "environment.conditions=null")
    arrays = np.load("new.npz")
    wanted = arrays["observations"] @ GAINS.T
    assert np.abs(arrays["actions"] - wanted).mean() < 0.3 * np.abs(wanted).mean()


def test_further_training_starts_from_the_policy_that_there_is():
    before = train(**linear("gps", 20, 3, samples=2, iterations=6, warmup=6, n_batches=300, entropy=0.1))
    rlcli("train", "--resume", "run", "--set", "steps=1")
    # Its first rollouts are the network's, with noise, and not noise alone.
    assert float(rows("run")[-1]["return_mean"]) > 0.7 * float(rows("run")[0]["return_mean"])
    assert rlcli_json("eval", "run")["return_mean"] > 1.3 * before["return_mean"]
    train("two", **linear(steps=4, **SMALL))
    assert "starts from 2 controllers of 4 steps" in refusal(
        "train", recipe(**linear(steps=4, conditions=3), init="two")
    )


def test_gcl_with_these_controllers_resumes_exactly():
    keys = linear(steps=5, **SMALL) | {"demonstrations": {"expert": "scripted", "episodes": 4}}
    assert_resumes_exactly(**keys | {"reward": {"name": "gcl", "net_arch": [4], "updates": 2}})
    assert len({row["gcl/loss"] for row in rows("run")}) == 3


def test_gps_from_pictures_resumes_exactly_and_its_policy_takes_no_state():
    gps = {"name": "gps", "warmup": 1, "n_batches": 3, "end_to_end": 2, "policy_kwargs": POINTS} | SMALL
    stages = [
        {"algorithm": POSE},
        {"name": "reach", "environment": {"conditions": 2}, "reward": NEAR, "algorithm": gps},
    ]
    evaluation = {"episodes": 1, "every": 0}
    assert_resumes_exactly(
        "reach", environment=reaching(), stages=stages, algorithm=None, steps=None, evaluation=evaluation
    )
    assert rlcli_json("export", "run", "--out", "policy.pt2")["inputs"] == ["pixels", "joints"]
    assert "an SB3 zip cannot hold" in refusal("export", "run", "--out", "policy.zip")


def test_conditions_repeat_in_turn_whatever_the_seed():
    train(environment={"id": "Pendulum-v1", "conditions": 2, "max_episode_steps": 5})
    first, second = (rlcli_json("eval", "run", "--episodes", 4, "--seed", seed)["returns"] for seed in (1, 2))
    assert first == second == first[:2] * 2 and first[0] != first[1]


def test_each_controller_keeps_its_condition_where_an_episode_cannot_be_replayed():
    keys = linear(steps=4, conditions=3, **SMALL)
    keys["environment"]["replayable"] = False
    train("whole", **keys)
    with pytest.raises(KeyboardInterrupt):
        api.train("recipe.yaml", out="run", observer=Stop(2))
    rlcli("train", "--resume", "run")
    assert policy_bytes("run") == policy_bytes("whole")


def test_a_task_that_ignores_its_seed_is_refused():
    keys = linear(steps=4, conditions=1)
    Path("linear_task.py").write_text(
        Path("linear_task.py").read_text().replace("0.3) * self.np_random", "3) * np.random")
    )
    assert "cannot be reset to a fixed condition" in refusal("train", recipe(**keys))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"environment": "Pendulum-v1"}, "Set environment.conditions"),
        ({"reward": "environment"}, "which the task's own does not give"),
        ({"environment": reaching(conditions=1)}, "would need the hidden state"),
        ({"environment": reaching(False, conditions=1), "reward": {"expression": "0"}}, "spatial_softmax` to see"),
        (
            {"environment": reaching(False, conditions=1) | {"observe": {"pixels": {"camera": "side"}}}},
            "no camera is called side",
        ),
        (
            {
                "environment": reaching(conditions=1),
                "algorithm": "gps",
                "reward": {"expression": "mean(obs['pixels'])"},
            },
            "no slopes in an image",
        ),
        ({"algorithm": {"name": "gps", "iterations": 2}}, "no network would be trained"),
    ],
)
def test_refusals(keys, cause):
    usual = {"environment": {"id": "Pendulum-v1", "conditions": 1}, "algorithm": "linear_gaussian", "steps": None}
    assert cause in " ".join(
        refusal("check", recipe(**usual | {"reward": {"expression": "-sum(action)"}} | keys)).split()
    )
