"""Models that stock SB3 trained and saved."""

from copy import deepcopy
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import sb3_contrib
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import rlcli as api
from support.commands import QUICK_PPO, recipe, refusal, rlcli, rlcli_json

SMALL = {"policy_kwargs": {"net_arch": [8], "activation_fn": torch.nn.ELU}}
OTHERS = [
    (sb3.A2C, "CartPole-v1", {}),
    (sb3.DQN, "CartPole-v1", SMALL),
    (sb3.SAC, "Pendulum-v1", SMALL | {"use_sde": True}),
    (sb3.TD3, "Pendulum-v1", {}),
    (sb3.DDPG, "Pendulum-v1", SMALL),
    (sb3.PPO, "FrozenLake-v1", {}),
    (sb3_contrib.TQC, "Pendulum-v1", SMALL),
    (sb3_contrib.QRDQN, "CartPole-v1", SMALL),
    (sb3_contrib.TRPO, "Pendulum-v1", SMALL),
    (sb3_contrib.CrossQ, "Pendulum-v1", SMALL),
    (sb3_contrib.ARS, "Pendulum-v1", {"zero_policy": False}),
    (sb3_contrib.RecurrentPPO, "CartPole-v1", {"policy_kwargs": {"lstm_hidden_size": 8}}),
]


def test_a_model_and_its_normalization_are_evaluated_exported_and_trained_on():
    env = VecNormalize(make_vec_env("Pendulum-v1", 2, seed=0), clip_obs=2)
    model = sb3.PPO("MlpPolicy", env, n_steps=32, batch_size=32, seed=0, **deepcopy(SMALL)).learn(128)
    model.save("model.zip")
    assert "Put its file beside it, as model.vecnormalize.pkl" in refusal("eval", "model.zip", "--trust-code")
    env.save("model.vecnormalize.pkl")
    for command in (["eval"], ["export", "--out", "p.onnx"]):
        assert "Pass --trust-code" in refusal(*command, "model.zip")
    assert "--set environment=" in refusal("eval", "model.zip", "--trust-code")
    assert "the policy has the observations" in refusal(
        "eval", "model.zip", "--trust-code", "--set=environment=Acrobot-v1"
    )

    rlcli("record", "model.zip", "--trust-code", "--set=environment=Pendulum-v1", "--out=seen.npz", "--episodes=1")
    seen = np.load("seen.npz")
    theirs = model.predict(env.normalize_obs(seen["observations"]), deterministic=True)[0]
    np.testing.assert_allclose(seen["actions"], theirs, atol=1e-5)
    rlcli("export", "model.zip", "--trust-code", "--out", "p.onnx")
    exported = onnxruntime.InferenceSession("p.onnx").run(["action"], {"obs": seen["observations"]})[0]
    np.testing.assert_allclose(exported, theirs, atol=1e-5)

    scored = rlcli_json("eval", "model.zip", "--trust-code", "--set=environment=Pendulum-v1", "--episodes=2")
    assert (scored["run"], scored["steps"]) == ("model.zip", 128)
    recipe(environment="Pendulum-v1", init="model.zip", algorithm=QUICK_PPO)
    assert "whether the policy in model.zip fits" in rlcli("check", "recipe.yaml").stdout
    assert "Pass --trust-code" in refusal("train", "recipe.yaml")
    rlcli("train", "recipe.yaml", "--trust-code", "--out", "run")
    first = api.load("model.zip", trust_code=True)
    assert api.load("run").card.architecture == first.card.architecture and api.load("run").card.normalize.observations
    Path("model.zip").unlink()
    assert rlcli_json("reproduce", "run")["verdict"] == "identical"


@pytest.mark.parametrize(("kind", "task", "settings"), OTHERS, ids=lambda x: getattr(x, "__name__", ""))
def test_each_algorithms_model_acts_as_it_did(kind, task, settings):
    model = kind(
        "MlpLstmPolicy" if kind is sb3_contrib.RecurrentPPO else "MlpPolicy", task, seed=0, **deepcopy(settings)
    )
    model.save("model.zip")
    policy, space = api.load("model.zip", trust_code=True), gym.make(task).observation_space
    assert policy.card.algorithm["name"] == kind.__name__.lower().replace("recurrent", "recurrent_")
    space.seed(0)
    observations = np.array([space.sample() for _ in range(20)]).clip(-1e3, 1e3).astype(space.dtype)
    np.testing.assert_allclose(
        policy.predict(observations), model.predict(observations, deterministic=True)[0], atol=1e-5
    )


def test_a_model_that_was_trained_without_normalization_passes_over_another_models():
    model = sb3.A2C("MlpPolicy", "Pendulum-v1", seed=0).learn(5)
    model.save("model.zip")
    VecNormalize(make_vec_env("Pendulum-v1"), clip_obs=0.1).save("vecnormalize.pkl")
    ours = api.load("model.zip", trust_code=True).predict([1, 0, 4])
    np.testing.assert_allclose(ours, model.predict([1, 0, 4], deterministic=True)[0], atol=1e-6)


def test_images_are_taken_as_the_task_gives_them():
    from support import toys

    env = toys.Toy(observations="dict", actions="discrete")
    model = sb3.PPO("MultiInputPolicy", env, seed=0)
    model.save("model.zip")
    observation = env.reset(seed=0)[0]
    assert (
        api.load("model.zip", trust_code=True).predict(observation) == model.predict(observation, deterministic=True)[0]
    )
