"""LQR and iLQR through the commands, on a user's own task and on ours."""

import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from safetensors.numpy import load
from scipy.linalg import solve_discrete_are

from rlcli_plugins.control import learner
from rlcli_plugins.control.planning import Diverged
from support import linear_task
from support.commands import assert_same_run, policy_bytes, recipe, refusal, rlcli, rlcli_json, rows, toy_fault, train
from support.exports import Recording
from support.linear_task import A, B, Q, R

TO_GO = solve_discrete_are(A, B, Q, R)
GAINS = -np.linalg.solve(R + B.T @ TO_GO @ B, B.T @ TO_GO @ A)
WRITTEN = "-2 * obs[0] ** 2 - obs[0] * obs[1] - sum([0, 1, 0.3] * obs ** 2) - sum([0.5, 0.2] * action ** 2)"
LEARNED = {"reward": {"expression": WRITTEN}, "demonstrations": {"expert": "scripted", "episodes": 2}}


def linear(algorithm, name="Modelled", steps=60, **kwargs):
    shutil.copy(linear_task.__file__, ".")
    environment = {"id": f"linear_task:{name}", "kwargs": kwargs, "max_episode_steps": steps, "replayable": True}
    return {"imports": ["linear_task.py"], "environment": environment, "algorithm": algorithm, "steps": None}


def saved(run="run"):
    return {name.removeprefix("actor."): value for name, value in load(policy_bytes(run)).items()}


@pytest.mark.parametrize("name", ["lqr", "ilqr"])
def test_the_gains_are_scipys_and_export(name):
    assert train(**linear(name))["trials"] == 0
    np.testing.assert_allclose(saved()["gains"][0], GAINS, atol=1e-5)
    recording = Recording("run")
    np.testing.assert_allclose(recording.arrays["actions"], recording.arrays["observations"] @ GAINS.T, atol=2e-3)
    recording.check_program()
    recording.check_onnx()
    rlcli("eval", "run", "--plot", "plan.png")
    assert Path("plan.png").stat().st_size > 10_000


def test_a_short_receding_horizon_ends_in_the_cost_to_go_and_so_is_optimal():
    train(**linear({"name": "ilqr", "receding": 3}, steps=12), evaluation={"episodes": 1})
    arrays = Recording("run").arrays
    np.testing.assert_allclose(arrays["actions"], arrays["observations"] @ GAINS.T, atol=5e-3)
    assert "plans again at each step" in refusal("export", "run", "--out", "policy.onnx")


def test_a_model_is_learned_from_a_log_with_no_trial():
    train("teacher", **linear("scripted", "Bare"))
    rlcli("record", "teacher", "--out", "log.npz")
    keys = linear({"name": "lqr", "model": "learned", "iterations": 1, "trials": 0}, "Bare")
    assert train(**keys | LEARNED | {"demonstrations": "log.npz"})["trials"] == 0
    np.testing.assert_allclose(saved()["gains"][0], GAINS, atol=1e-3)


def test_trials_correct_a_drift_that_the_model_lacks():
    alone = train("alone", **linear("ilqr", drift=0.1))["return_mean"]
    corrected = train(**linear({"name": "ilqr", "model": "corrected"}, drift=0.1))
    assert float(rows("run")[0]["return_mean"]) == pytest.approx(alone, rel=1e-4)
    # The corrected model is exact here, so its plan is what then happens.
    assert float(rows("run")[1]["train/planned_return"]) == pytest.approx(corrected["return_mean"], rel=0.02)
    assert corrected["return_mean"] > 0.8 * alone
    assert corrected["steps"] < 10 and corrected["trials"] == int(rows("run")[-1]["episodes"]) > corrected["steps"]


@pytest.mark.parametrize("model", ["learned", "corrected"])
def test_resuming_is_exact(model):
    keys = linear({"name": "ilqr", "model": model, "iterations": 4, "overrun": 5}, steps=20, sensing=0.01, drift=0.05)
    keys |= LEARNED | {"demonstrations": {"expert": "scripted", "episodes": 1}} if model == "learned" else {}
    train("whole", **keys, evaluation={"episodes": 1})
    with toy_fault("SIGTERM", at=30):
        rlcli("train", "recipe.yaml", "--out", "run", status=143)
    assert rlcli_json("train", "--resume", "run")["exact"]
    assert_same_run("whole", "run")


def test_the_pendulum_swings_up_within_its_torque():
    environment = {"id": "Pendulum-v1", "max_episode_steps": 90}
    train(environment=environment, algorithm={"name": "ilqr", "receding": 40}, steps=None, evaluation={"episodes": 1})
    rlcli("record", "run", "--out", "swing.npz", "--seed", 2)
    heights, torques = (np.load("swing.npz")[name][:, 0] for name in ("observations", "actions"))
    assert heights[0] < -0.5 and heights[-10:].min() > 0.98 and np.abs(torques).max() == 2


def test_mujoco_is_a_model():
    assert rlcli_json("train", "inverted-pendulum-lqr", "--set", "evaluation.episodes=1")["returns"] == [1000]
    environment = {"id": "InvertedDoublePendulum-v5", "max_episode_steps": 15}
    keys = {"algorithm": {"name": "ilqr", "receding": 8, "overrun": 10}, "steps": None, "evaluation": {"episodes": 1}}
    keys["reward"] = {"expression": "-sum(next_obs ** 2) - sum(action ** 2)"}
    assert "Add `wrappers: [rlcli.FullState]`" in refusal("check", recipe(environment=environment, **keys))
    assert train(environment=environment | {"wrappers": ["rlcli.FullState"]}, **keys)["lengths"] == [15]


def test_an_observation_that_is_the_state_only_at_rest_is_refused():
    def puck(*observations):
        environment = {"model": "puck.xml", "observations": list(observations), "rewards": {"none": "0"}}
        return recipe(environment=environment, algorithm="lqr", steps=None, reward={"expression": "-sum(obs ** 2)"})

    rlcli("check", puck("qpos", "qvel"))
    for wrong in (("qvel", "qpos"), ("qpos", "0.9 * qvel")):
        assert "needs qpos and qvel as the observation" in refusal("check", puck(*wrong))


def test_a_plan_still_holds_long_after_its_end():
    reward = {"expression": "-10 * (next_obs[0] - 1) ** 2 - 0.1 * sum(action ** 2)"}
    train(**linear("ilqr", steps=40), reward=reward)
    rlcli("record", "run", "--out", "long.npz", "--set", "environment.max_episode_steps=200")
    assert np.load("long.npz")["observations"][-1, 0] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("action", ["None", "[0.0]"])
def test_a_scripts_action_is_checked_before_the_task_gets_it(action):
    keys = linear({"name": "scripted", "script": {"class": "slip.Slip"}})
    script = "import dataclasses, rlcli.plugin\n@dataclasses.dataclass\nclass Slip(rlcli.plugin.Script):\n"
    Path("slip.py").write_text(f"{script}    def act(self, observation, memory): return {action}")
    said = rlcli("train", recipe(**keys | {"imports": ["linear_task.py", "slip.py"]}), status=1).stderr
    assert f"Slip.act gave {action}, and an action is 2 finite numbers" in said


@pytest.mark.parametrize(("gap", "status"), [(0.05, 0), (50.1, 0), (0.1, 2)])
def test_a_log_at_another_rate_is_refused(gap, status):
    Path("log.csv").write_text(
        "episode,step,obs0,obs1,obs2,act\n" + "".join(f"1,{n * gap},1,0,0,0\n" for n in range(9))
    )
    said = rlcli(
        "check", recipe(environment="Pendulum-v1", algorithm="bc", steps=None, demonstrations="log.csv"), status=status
    )
    assert ("Resample the log" in said.stderr) == bool(status)


def test_a_fault_in_a_planner_does_not_ask_for_steps():
    assert "steps" not in refusal("check", recipe(algorithm={"name": "lqr", "trails": 1}, steps=None))


def test_a_singular_fit_is_named():
    keys = linear({"name": "lqr", "model": "learned"}, "Bare") | LEARNED
    keys["demonstrations"] = {"expert": "scripted", "script": {"noise": 0}}
    assert "The fit is singular in iteration 1: the actions" in rlcli("train", recipe(**keys), status=1).stderr


def test_a_model_that_no_gains_stabilize_is_named():
    assert "no gains stabilize the model" in rlcli("train", recipe(**linear("lqr", scale=0.0)), status=1).stderr


def test_a_diverging_plan_leaves_the_best_controller():
    plans = [learner.regulator, mock.Mock(side_effect=Diverged("it is not finite"))]
    file = recipe(**linear({"name": "lqr", "model": "learned"}, "Bare") | LEARNED)
    with mock.patch.object(learner, "regulator", lambda *given: plans.pop(0)(*given)):
        said = rlcli("train", file, "--out", "run", status=1).stderr
    assert "Planning diverged in iteration 2: it is not finite. The best controller so far is kept." in said
    np.testing.assert_allclose(saved()["gains"][0], GAINS, atol=1e-3)
    assert rlcli_json("eval", "run")["steps"] == 1


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"environment": "MountainCarContinuous-v0"}, "has no model"),
        ({"environment": "CartPole-v1"}, "takes Box actions"),
        ({"environment": "InvertedPendulum-v5"}, "does not hold the task's own reward"),
        ({"environment": {"id": "Pendulum-v1", "normalize": True}}, "Leave out `normalize`"),
        ({"environment": {"id": "Pendulum-v1", "wrappers": ["rlcli.FrameSkip"]}}, "here there is rlcli.FrameSkip"),
        ({"steps": 1000}, "takes no steps in the environment. Leave it out."),
        ({"algorithm": {"name": "lqr", "model": "learned", "features": ["obs"]}}, "must read the action"),
        ({"reward": "preferences"}, "a reward that is arithmetic"),
        ({"reward": {"expression": "-terminated"}}, "would have no effect"),
        ({"algorithm": {"name": "ilqr", "trials": 2}}, "no effect on a known model"),
        ({"algorithm": {"name": "ilqr", "model": "corrected", "receding": 5}}, "improves fixed gains"),
        ({"algorithm": {"name": "ilqr", "model": "learned"}}, "learns from demonstrations, and this recipe has none"),
        ({"algorithm": {"name": "ilqr", "model": "learned", "features": ["obs[7]"]}}, "does not fit the shape"),
    ],
)
def test_refusals(keys, cause):
    assert cause in refusal(
        "check", recipe(**{"environment": "Pendulum-v1", "algorithm": "ilqr", "steps": None} | keys)
    )


def test_too_few_demonstrations_are_refused_from_a_file_and_from_an_expert():
    train("teacher", **linear("scripted", "Bare", steps=4))
    rlcli("record", "teacher", "--out", "log.npz")
    keys = linear({"name": "lqr", "model": "learned"}, "Bare", steps=4) | LEARNED
    cause = "a model of 18 parameters needs at least 12 steps, and these have 8"
    assert cause in refusal("check", recipe(**keys | {"demonstrations": "log.npz"}), "--trust-code")
    assert cause in refusal("train", recipe(**keys))


def test_a_named_reward_replaces_an_expression_that_had_no_name():
    assert "reward " not in rlcli("check", "aircraft-figure-eight", "--set", "reward=environment").stdout
