"""bc, dagger and sqil, their experts, and the stages that follow them."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.torch import load

import rlcli as api
from rlcli.algorithms.cloning.bc import held_out
from rlcli.runs.observer import Observer
from support.commands import (
    assert_same_run,
    policy_bytes,
    recipe,
    refusal,
    rlcli,
    rlcli_json,
    rows,
    toy,
    toy_fault,
    train,
)
from support.exports import Recording
from support.teaching import SMALL, demonstrate, paid_by, quick
from support.toys import Clock, Toy
from support.trainees import trained

BC = {"name": "bc", "n_epochs": 4}
DAGGER = {"name": "dagger", "n_steps": 8, "n_batches": 3, "beta": {"linear": [1, 0]}}


def scripted(observation):
    return np.float32([-observation[0] / 2 - 0.5, 5, 2])


@pytest.mark.parametrize("student", ["ppo", "sac", "td3", {"name": "ppo", "use_sde": True}], ids=str)
def test_cloning_recovers_a_scripted_teacher(student):
    arrays = demonstrate(Toy(), scripted, episodes=40)
    algorithm = {"name": "bc", "student": student, "policy_kwargs": {"net_arch": [32]}, "n_epochs": 150}
    train(environment=toy(normalize=True), demonstrations="shown.npz", algorithm=algorithm, steps=None)
    assert np.abs(api.load("run").predict(arrays["observations"]) - arrays["actions"]).mean() < 0.1


def test_cloning_resumes_exactly_and_keeps_the_epoch_that_validates_best():
    class Stopping(Observer):
        def progressed(self, done):
            assert done != 7

    demonstrate(Toy("dict", "multi_offset"))
    keys = {
        "environment": toy(kwargs={"observations": "dict", "actions": "multi_offset"}, frame_stack=2),
        "steps": None,
    }
    algorithm = {"name": "bc", "n_epochs": 12, "learning_rate": 0.01, "validation": 0.3}
    evaluation = {"every": 1, "episodes": 1}
    train("whole", demonstrations="shown.npz", algorithm=algorithm, evaluation=evaluation, checkpoint_every=3, **keys)
    with pytest.raises(api.RunError):
        api.train("recipe.yaml", out="run", observer=Stopping())
    assert rlcli_json("train", "--resume", "run")["exact"]
    assert_same_run("whole", "run")
    losses = [float(row["train/validation_neglogp"]) for row in rows("run")]
    assert api.load("run", checkpoint="best").card.step == np.argmin(losses) + 1 < 12
    Recording("run").check_program()


def test_validation_takes_whole_episodes_or_else_the_end_of_each():
    assert {tuple(episode) for episode in held_out(np.full(10, 2), 0.2).reshape(10, 2)} == {
        (True, True),
        (False, False),
    }
    assert np.flatnonzero(held_out(np.array([10, 20]), 0.1)).tolist() == [9, 28, 29]
    assert not held_out(np.array([10, 20]), 0).any()


@pytest.mark.parametrize(
    ("algorithm", "observations", "actions"),
    [
        (DAGGER | SMALL, "dict", "multi_offset"),
        ({"name": "sqil", "student": quick("dqn")}, "dict", "offset"),
        ({"name": "sqil", "student": quick("sac")}, "box", "box"),
        pytest.param(DAGGER | {"student": "sac"}, "box", "matrix", marks=pytest.mark.slow),
    ],
)
def test_it_resumes_exactly_and_never_sees_the_tasks_reward(algorithm, observations, actions):
    kwargs = {"observations": observations, "actions": actions}
    train("expert", environment=toy(kwargs=kwargs, frame_stack=2), algorithm=quick("recurrent_ppo"), steps=8)
    keys = {"algorithm": algorithm, "demonstrations": {"expert": "expert", "episodes": 3}, "steps": 96, "threads": 1}
    train("other", environment=toy(kwargs=kwargs | {"pay": -5}, n_envs=2, normalize=True), **keys)
    train("whole", environment=toy(kwargs=kwargs, n_envs=2, normalize=True), **keys)
    with toy_fault("SIGTERM", at=70):
        rlcli("train", "recipe.yaml", "--out", "run", status=143)
    shutil.rmtree("expert")
    assert rlcli_json("train", "--resume", "run")["exact"]
    assert_same_run("whole", "run")
    assert policy_bytes("other") == policy_bytes("whole")


@pytest.mark.parametrize("beta", [0, 1])
def test_dagger_has_the_expert_label_the_states_that_the_student_reaches(beta):
    train("expert", environment="Pendulum-v1", algorithm=quick("sac"), steps=32)
    algorithm = {"name": "dagger", "n_steps": 50, "n_batches": 1, "beta": beta}
    train(environment="Pendulum-v1", demonstrations={"expert": "expert", "episodes": 1}, algorithm=algorithm, steps=50)
    (piece,) = Path("run/checkpoints/buffer").iterdir()
    labelled = load(piece.read_bytes())
    seen, labels = labelled["observations.obs"].numpy(), labelled["labels"].numpy()
    np.testing.assert_allclose(labels, api.load("expert").predict(seen), atol=1e-5)
    # The torque that was applied follows from the pendulum's equation of motion.
    applied = (np.diff(seen[:, 2]) / 0.05 - 15 * seen[:-1, 1]) / 3
    assert np.allclose(applied, labels[:-1, 0], atol=1e-3) == bool(beta)


def test_each_sqil_minibatch_is_half_demonstrated():
    demonstrate(Clock(), lambda _: 1, limit=3)
    keys = {"environment": toy("Clock"), "demonstrations": "shown.npz"}
    sample = trained(
        algorithm={"name": "sqil", "student": quick("dqn")}, **keys
    ).learner.student.model.replay_buffer.sample(64)
    assert sample.rewards[:, 0].tolist() == [0, 1] * 32
    assert (sample.observations[1::2] < 3).all() and (sample.actions[1::2] == 1).all()
    assert (sample.observations[::2] > 80).all() and not sample.dones.any()


@pytest.mark.parametrize("name", ["ppo", "td3"])
def test_stages_clone_the_next_stages_actor_learn_a_reward_and_reuse_it(name):
    demonstrate(Toy())
    stages = [
        {"name": "clone", "algorithm": BC},
        {"name": "infer", "reward": paid_by("gail")["reward"], "algorithm": {"learning_rate": 0}},
        {"name": "adapt", "reward": {"name": "saved", "from": "infer"}, "environment": {"kwargs": {"pay": 2}}},
        {"name": "tune"},
    ]
    file = recipe(environment=toy(), demonstrations="shown.npz", algorithm=quick(name), steps=32, stages=stages)
    assert f"bc, for {name}, MlpPolicy, [8]" in rlcli("check", file, "--trust-code").stdout
    rlcli("train", file, "--out", "run")
    clone, infer, adapt = (load(policy_bytes("run", f"stages/{stage}/last")) for stage in ("clone", "infer", "adapt"))
    acting = [key for key in clone if "critic" not in key and "target" not in key]
    assert all(clone[key].equal(infer[key]) for key in acting)
    assert not all(adapt[key].equal(infer[key]) for key in acting)
    assert all(infer[key].allclose(clone[key.replace("_target", "")]) for key in infer if "actor_target" in key)
    assert [value.equal(adapt[key]) for key, value in infer.items() if key.startswith("reward.")].count(True) > 4
    assert "has no learned reward" in refusal("export", "run", "--stage", "tune", "--reward", "--out", "reward.pt2")
    rlcli("export", "run", "--reward", "--out", "reward.pt2")
    assert api.load_reward("run").card.stage == "adapt"
    rlcli("train", "run/recipe.yaml", "--out", "again")
    assert_same_run("run", "again")


@pytest.mark.parametrize(("actions", "student"), [("box", "sac"), ("discrete", "dqn")])
def test_sqil_follows_cloning_with_no_student_named(actions, student):
    demonstrate(Toy(actions=actions))
    stages = [{"name": "clone", "algorithm": BC}, {"algorithm": "sqil", "steps": 104}]
    train(environment=toy(kwargs={"actions": actions}), demonstrations="shown.npz", stages=stages)
    assert [api.load("run", stage=name).card.algorithm["name"] for name in ("clone", None)] == [student] * 2


def test_a_cloning_run_takes_more_epochs():
    demonstrate(Toy())
    train(environment=toy(), demonstrations="shown.npz", algorithm=BC, steps=None)
    assert rlcli_json("train", "run/recipe.yaml", "--set", "algorithm.n_epochs=2", "--out", "two")["steps"] == 2
    assert rlcli_json("train", "--resume", "run", "--set", "steps=3")["steps"] == 4 + 3


def test_a_setting_survives_a_new_source_later_on_the_line():
    demonstrate(Toy())
    file = recipe(environment=toy(), demonstrations={"expert": "nobody"}, algorithm=BC, steps=None)
    changes = ["--set", "demonstrations.episodes=2", "--set", "demonstrations.path=shown.npz"]
    assert "episodes      2, with" in rlcli("check", file, *changes, "--trust-code").stdout


def test_swapped_or_repeated_columns_are_pointed_out():
    Path("log.csv").write_text("speed,cos,sin,torque\n5,1,0,0\n6,0,1,1\n")
    keys = {"environment": "Pendulum-v1", "algorithm": BC, "steps": None}
    swapped, leaking = (
        recipe(
            f"{names[0]}.yaml",
            demonstrations={"path": "log.csv", "columns": {"observations": names, "actions": "torque"}},
            **keys,
        )
        for names in (["speed", "cos", "sin"], ["cos", "sin", "torque"])
    )
    assert "outside the bounds in 2 of 2 steps" in rlcli("train", swapped).stderr
    assert "torque is taken twice, for observations and actions" in refusal("train", leaking)


def test_an_expert_that_is_a_recipe_is_trained_once():
    recipe("teacher.yaml")
    file = recipe(demonstrations={"expert": "teacher.yaml", "episodes": 2}, algorithm=BC, steps=None)
    assert "trained first" in rlcli("check", file).stdout
    first, second = (rlcli("train", file, "--out", run).stderr for run in ("one", "two"))
    assert "Training the expert teacher" in first and "Training the expert" not in second
    assert policy_bytes("one") == policy_bytes("two")
    rlcli("train", file, "--out", "two", "--continue")
    recipe("teacher.yaml", seed=1)
    assert "Training the expert teacher" in rlcli("train", file, "--out", "three").stderr
    assert policy_bytes("one") != policy_bytes("three")


def test_a_run_its_recording_and_its_sb3_zip_teach_the_same():
    environment = {"id": "Pendulum-v1", "max_episode_steps": 20}
    train("expert", environment=environment | {"normalize": True})
    rlcli("record", "expert", "--out", "shown.npz", "--episodes", 20)
    rlcli("export", "expert", "--out", "expert.zip")
    weights = []
    for index, source in enumerate(({"expert": "expert"}, "shown.npz", {"expert": "expert.zip"})):
        file = recipe(environment=environment, demonstrations=source, algorithm=BC | {"n_epochs": 1}, steps=None)
        rlcli("train", file, "--out", f"run{index}", "--trust-code")
        weights.append(load(policy_bytes(f"run{index}"))["actor.policy.action_net.weight"])
    assert weights[0].equal(weights[1]) and weights[0].allclose(weights[2], atol=1e-4)
    assert not list(Path("run2").rglob("*.zip"))


def test_large_demonstrations_stay_outside_and_are_checked_before_resuming(monkeypatch):
    monkeypatch.setattr("rlcli.runs.inputs._MOST_COPIED_BYTES", 10)
    demonstrate(Toy())
    train(environment=toy(), **paid_by("gail"))
    assert str(Path("shown.npz").resolve()) in json.loads(Path("run/manifest.json").read_text())["inputs"]
    demonstrate(Toy(), episodes=3)
    assert "shown.npz has changed" in refusal("train", "--resume", "run", "--set", "steps=8")
    rlcli("eval", "run")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"algorithm": BC, "steps": 500}, "steps: bc takes no steps in the environment"),
        ({"algorithm": BC | {"student": "recurrent_ppo"}}, "a policy of recurrent_ppo cannot be cloned"),
        ({"algorithm": BC | {"student": "dqn"}}, "algorithm.student: dqn takes Discrete actions"),
        ({"algorithm": BC | {"student": {"name": "ppo", "gamma": 0.9}}}, "algorithm.student.gamma: has no effect"),
        ({"algorithm": BC, "demonstrations": "pendulum-sac"}, "Write it as `expert`"),
        ({"algorithm": BC, "demonstrations": {"expert": "shown.npz"}}, "Write it as `path`"),
        ({"algorithm": DAGGER, "steps": 8}, "so it needs an `expert`"),
        ({"algorithm": {"name": "sqil", "student": "ppo"}, "steps": 8}, "must have a replay buffer"),
        ({"stages": [{"algorithm": "ppo", "steps": 8}]}, "demonstrations: no stage learns from them"),
        ({"stages": [{"algorithm": BC}], "reward": "gail"}, "reward: no stage's algorithm takes a reward"),
        ({"algorithm": BC, "demonstrations": {"expert": "cartpole-ppo"}}, "expert: the policy has the observations"),
        ({"algorithm": BC, "demonstrations": {"expert": "nobody"}}, "nobody is not a run, an SB3 zip, a recipe"),
        ({"algorithm": BC, "demonstrations": {"expert": "recipe.yaml"}}, "leads back to itself"),
        ({"algorithm": BC, "demonstrations": {"expert": "coded.yaml"}}, "runs its own Python (other.py)"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_refusals(keys, message):
    demonstrate(Toy())
    Path("other.py").write_text("open('ran', 'w')")
    recipe("coded.yaml", imports=["other.py"])
    file = recipe(**{"environment": toy(), "demonstrations": "shown.npz", "steps": None} | keys)
    assert message in refusal("train", file)
    assert not Path("ran").exists()


@pytest.mark.parametrize("expert", ["run", "run.zip", "teacher.yaml"])
def test_an_expert_that_cannot_sample_is_not_asked_to(expert):
    keys = {"environment": toy(kwargs={"actions": "discrete"})}
    train(algorithm=quick("dqn"), steps=32, **keys)
    rlcli("export", "run", "--out", "run.zip")
    recipe("teacher.yaml", algorithm=quick("dqn"), steps=32, **keys)
    file = recipe(demonstrations={"expert": expert, "deterministic": False}, algorithm=BC, steps=None, **keys)
    assert re.search("demonstrations.deterministic: .* cannot sample", refusal("train", file, "--trust-code"))
