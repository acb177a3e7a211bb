import json
import subprocess
import sys
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import onnxruntime
import pytest
import torch

import rlcli as api
from support.commands import QUICK_PPO, refusal, rlcli, toy, train
from support.exports import Recording
from support.trainees import trained

SAC = {"name": "sac", "learning_starts": 120, "policy_kwargs": {"net_arch": [8]}}


@pytest.mark.parametrize("algorithm", [QUICK_PPO | {"learning_rate": 0.05}, SAC])
def test_an_export_normalizes_clips_and_rescales_as_sb3_does_and_does_not_sample(algorithm):
    keys = {"environment": toy(normalize={"clip_observations": 3}), "algorithm": algorithm}
    trainee = trained(**keys)
    train(**keys)
    rlcli("export", "run", "--out", "policy.onnx")
    observations = np.random.default_rng(0).normal(0, 20, (200, 3)).astype(np.float32)
    expected = trainee.learner.model.predict(trainee.env.normalize_obs(observations), deterministic=True)[0]
    (actions,) = onnxruntime.InferenceSession("policy.onnx").run(["action"], {"obs": observations})
    np.testing.assert_allclose(actions, expected, atol=1e-4)
    assert (actions >= [-2, 0, 1]).all() and (actions <= [1, 5, 3]).all()


def test_an_export_that_differs_from_the_policy_is_not_written():
    train(environment="Pendulum-v1")
    with mock.patch("stable_baselines3.PPO.predict", return_value=(np.ones((1, 1)), None)):
        assert "differ from the policy's" in rlcli("export", "run", "--out", "policy.zip", status=1).stderr
    assert not list(Path().glob("*policy*"))


def test_memory_is_an_input_and_an_output_and_the_metadata_describes_the_task():
    algorithm = QUICK_PPO | {"name": "recurrent_ppo", "policy_kwargs": {"lstm_hidden_size": 6}}
    train(environment={"id": "Pendulum-v1", "frame_stack": 2}, algorithm=algorithm, steps=32)
    rlcli("export", "run", "--out", "policy.onnx")
    session = onnxruntime.InferenceSession("policy.onnx")
    assert [(each.name, each.shape) for each in session.get_inputs()] == [
        ("obs", ["batch", 3]),
        ("state_hidden", ["batch", 1, 6]),
        ("state_cell", ["batch", 1, 6]),
        ("state_frames", ["batch", 3]),
    ]
    assert [each.name for each in session.get_outputs()] == [
        "action",
        "next_state_hidden",
        "next_state_cell",
        "next_state_frames",
    ]
    metadata = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    assert (metadata["control_hz"], metadata["action_space"]["high"]) == (20, [2])
    policy = api.load("run")
    first, second = policy.predict([1, 0, 0]), policy.predict([1, 0, 0])
    policy.reset()
    assert second != first == policy.predict([1, 0, 0])


def test_an_export_that_would_lose_a_wrapper_is_refused():
    train(environment={"id": "CartPole-v1", "wrappers": ["TimeAwareObservation"]})
    assert "gymnasium.wrappers.TimeAwareObservation" in refusal("export", "run", "--out", "policy.onnx")
    Recording("run").check_onnx("--without-wrappers")


def test_files_open_without_rlcli_and_hold_no_path_of_ours():
    train(
        environment={"id": "Pendulum-v1", "normalize": True},
        algorithm={"name": "trpo", "n_steps": 32, "learning_rate": {"cosine": [1e-3, 0]}},
    )
    for suffix in ("zip", "pt2", "onnx"):
        rlcli("export", "run", "--out", f"policy.{suffix}")
    program = """
import sys; sys.modules["rlcli"] = sys.modules["rlcli_plugins"] = None
import numpy, torch, sb3_contrib
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize
env = VecNormalize.load("policy.vecnormalize.pkl", make_vec_env("Pendulum-v1"))
model = sb3_contrib.TRPO.load("policy.zip", env)
print(model.predict(env.normalize_obs(numpy.ones(3)), deterministic=True)[0][0])
print(torch.export.load("policy.pt2").module()(torch.ones(1, 3)).item())
model.learn(32)
"""
    printed = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True).stdout
    assert list(map(float, printed.split())) == pytest.approx([api.load("run").predict([1, 1, 1])[0]] * 2, abs=1e-5)
    with zipfile.ZipFile("policy.pt2") as archive:
        contents = [Path("policy.onnx").read_bytes(), *map(archive.read, archive.namelist())]
    for folder in (Path(api.__file__).parent, Path(torch.__file__).parent):
        assert not any(str(folder).encode() in content for content in contents)


def test_output_files_are_checked_first():
    train()
    assert ".onnx or .pt2 or .zip" in refusal("export", "run", "--out", "policy.pt")
    Path("policy.onnx").write_text("mine")
    assert "--force" in refusal("export", "run", "--out", "policy.onnx")
    assert Path("policy.onnx").read_text() == "mine"
