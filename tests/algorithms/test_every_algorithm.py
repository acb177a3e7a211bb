"""Every algorithm, on every kind of space that it takes, through every command."""

from itertools import cycle

import numpy as np
import pytest

from rlcli import registry
from support.commands import assert_same_run, recipe, refusal, rlcli, rlcli_json, rows, toy, toy_fault
from support.exports import Recording
from support.teaching import PLANNERS, QUICK, VISUOMOTOR

ACTIONS = {"Box": "box", "Discrete": "discrete", "MultiDiscrete": "multi_discrete", "MultiBinary": "multi_binary"}
OBSERVATIONS = ("box", "discrete", "multi_discrete", "multi_binary", "dict", "image")
VECTORS_ONLY, NO_IMAGES = ("ars", "crossq"), ("cem", "cma_es", "reps")
RECURRENT = {"policy_kwargs": {"net_arch": [8], "lstm_hidden_size": 4}}
# Each shares nearly all of its code with one that is always tested.
CLOSE_KIN = ("a2c", "ddpg", "qrdqn", "tnpg", "tqc", "rwr")
HINDSIGHT = ("ddpg", "dqn", "qrdqn", "sac", "td3", "tqc")


def cases():
    """Each observation and each action of each algorithm. One case of most algorithms is not `slow`."""
    for number, name in enumerate(QUICK):
        kinds = (
            OBSERVATIONS[:4]
            if name in VECTORS_ONLY
            else (*OBSERVATIONS[:4], "vectors")
            if name in NO_IMAGES
            else OBSERVATIONS
        )
        actions = cycle(ACTIONS[kind] for kind in registry.algorithms.find(name).action_spaces)
        for index, kind in enumerate(kinds):
            is_usual = index == number % len(kinds) and name not in CLOSE_KIN
            yield pytest.param(name, kind, next(actions), marks=[] if is_usual else pytest.mark.slow)


def through_every_command(environment, algorithm, zip_refusal=None):
    has_rate = "learning_rate" in registry.algorithms.find(algorithm["name"]).model_fields
    has_rate = has_rate and (algorithm.get("baseline") != "linear" or algorithm["name"] == "reinforce")
    algorithm = algorithm | ({"learning_rate": {"linear": [1e-2, 1e-3]}} if has_rate else {})
    steps = 192 if algorithm["name"] in ("ars", "cem", "cma_es") else 96
    file = recipe(environment=environment, algorithm=algorithm, steps=steps, log_every=8, threads=1)
    trained = rlcli_json("train", file, "--out", "whole")
    assert any(row.get("train/learning_rate") for row in rows("whole")) == has_rate
    with toy_fault("SIGTERM", at=57):
        rlcli("train", file, "--out", "run", status=143)
    assert int(rows("run")[-1]["step"]) < steps
    assert rlcli_json("train", "--resume", "run")["exact"]
    assert_same_run("whole", "run")
    assert rlcli_json("eval", "run")["returns"] == trained["returns"]

    recording = Recording("run")
    ends = recording.arrays["terminations"] | recording.arrays["truncations"]
    assert ends.sum() == 3 and ends[-1]
    if recording.masks is None:
        first = np.argmax(ends) + 1
        np.testing.assert_array_equal(recording.arrays["actions"][:first], recording.predicted[:first])
    recording.check_onnx()
    recording.check_program()
    if zip_refusal:
        assert zip_refusal in refusal("export", "run", "--out", "policy.zip")
    else:
        recording.check_zip()


def test_no_algorithm_is_left_out():
    assert {*registry.algorithms.installed} == {*QUICK, "bc", "dagger", "sqil", "a3c", "random", *PLANNERS, *VISUOMOTOR}


@pytest.mark.parametrize(("name", "observations", "actions"), list(cases()))
def test_spaces(name, observations, actions):
    kwargs = {"observations": observations, "actions": actions, "masked": name == "maskable_ppo"}
    environment = toy(kwargs=kwargs, n_envs=2, normalize=True, max_episode_steps=9)
    through_every_command(environment, {"name": name} | QUICK[name])


@pytest.mark.parametrize("name", [pytest.param(n, marks=[] if n == "dqn" else pytest.mark.slow) for n in HINDSIGHT])
def test_hindsight(name):
    environment = toy(
        "Line", {"actions": "discrete" if "dqn" in name else "box"}, n_envs=2, normalize=True, max_episode_steps=6
    )
    through_every_command(environment, {"name": name, "her": {"copy_info_dict": True}} | QUICK[name])


@pytest.mark.parametrize(
    ("name", "observations", "actions", "frames", "zip_refusal"),
    [
        ("ppo", "tuple", "multi_offset", 3, "stacks frames"),
        ("dqn", "offset", "offset", 1, "does not count from 0"),
        pytest.param("sac", "matrix", "matrix", 1, "several dimensions", marks=pytest.mark.slow),
        pytest.param("recurrent_ppo", "dict", "offset", 2, "stacks frames", marks=pytest.mark.slow),
        pytest.param("maskable_ppo", "multi_offset", "offset", 1, "does not count from 0", marks=pytest.mark.slow),
        pytest.param("ppo", "matrix", "box", 1, None, marks=pytest.mark.slow),
    ],
)
def test_offsets_shapes_and_stacks(name, observations, actions, frames, zip_refusal):
    kwargs = {"observations": observations, "actions": actions, "masked": name == "maskable_ppo"}
    environment = toy(kwargs=kwargs, normalize=True, frame_stack=frames)
    through_every_command(environment, {"name": name} | QUICK[name], zip_refusal)


@pytest.mark.parametrize(
    ("algorithm", "observations", "actions"),
    [
        ({"name": "trpo", "n_steps": 8, "sequence_length": 4, "baseline": "linear"}, "vectors", "box"),
        ({"name": "reinforce", "n_steps": 8}, "box", "discrete"),
        ({"name": "cem", "population": 4}, "box", "multi_discrete"),
        pytest.param({"name": "tnpg", "n_steps": 8}, "image", "multi_binary", marks=pytest.mark.slow),
        pytest.param({"name": "rwr", "n_steps": 8, "baseline": "linear"}, "discrete", "box", marks=pytest.mark.slow),
        pytest.param({"name": "reps", "n_steps": 8}, "multi_discrete", "multi_discrete", marks=pytest.mark.slow),
        pytest.param({"name": "cma_es"}, "vectors", "box", marks=pytest.mark.slow),
    ],
)
def test_the_plugins_recurrent_policy(algorithm, observations, actions):
    kwargs = {"observations": observations, "actions": actions}
    environment = toy(kwargs=kwargs, n_envs=2, normalize=True, max_episode_steps=9)
    through_every_command(environment, algorithm | RECURRENT, "LSTM reads the last action")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("ppo", {"use_sde": True, "sde_sample_freq": 4, "policy_kwargs": {"squash_output": True}}),
        ("a2c", {"policy_kwargs": {"optimizer_class": "rmsprop_tf_like", "optimizer_kwargs": {"eps": 1e-5}}}),
        ("recurrent_ppo", {"use_sde": True, "policy_kwargs": {"shared_lstm": True, "enable_critic_lstm": False}}),
        ("sac", {"use_sde": True, "use_sde_at_warmup": True, "ent_coef": 0.1, "n_steps": 3}),
        ("td3", {"train_freq": [1, "episode"], "gradient_steps": -1}),
        ("ddpg", {"actor_learning_rate": {"linear": [1e-3, 1e-4]}}),
        ("crossq", {"use_sde": True}),
        ("trpo", {"use_sde": True, "sub_sampling_factor": 2, "kl": "paper"}),
        ("ars", {"policy": "LinearPolicy", "policy_kwargs": {}}),
    ],
)
def test_variants(name, changes):
    through_every_command(toy(max_episode_steps=9), {"name": name} | QUICK[name] | changes)


@pytest.mark.parametrize("name", QUICK)
def test_what_an_algorithm_cannot_do_is_refused_with_the_reason(name):
    def check(**kwargs):
        environment = toy(kwargs=kwargs, max_episode_steps=9)
        return ["check", recipe(environment=environment, algorithm={"name": name} | QUICK[name]), "--trust-code"]

    supported = registry.algorithms.find(name).action_spaces
    for kind, actions in ACTIONS.items():
        if kind in supported:
            rlcli(*check(actions=actions))
        else:
            assert f"actions, and toys:Toy has {kind}" in refusal(*check(actions=actions))
    for observations in OBSERVATIONS[4:] if name in VECTORS_ONLY else ():
        assert "has no network for" in refusal(*check(observations=observations, actions="box"))
    if name in NO_IMAGES:
        assert "for images" in refusal(*check(observations="image"))
