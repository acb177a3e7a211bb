"""The drawn values reach the critic, and nothing else."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import torch
from safetensors.torch import load

from rlcli.environments.batch import Batch
from rlcli.environments.privileged import DRAWS
from rlcli.runs.state_files import read_state
from support.commands import assert_same_run, policy_bytes, rlcli, toy, toy_fault, train
from support.teaching import demonstrate, paid_by, quick
from support.trainees import trained
from support.worlds import built, declared

TOLD = [{"parameter": "observation_bias", "set": {"uniform": [0, 0.1]}, "critic": True}]


def test_the_critic_learns_a_value_that_only_the_draw_reveals():
    """The return follows from a drawn force, and the observation is blank."""
    entries = [{"parameter": "push", "names": ["upper"], "set": {"uniform": [[0, 0, -30], [0, 0, 30]]}, "critic": True}]
    environment = declared(
        observations=["0"], rewards={"speed": "qvel[0]"}, max_episode_steps=1, actions={"limit": 1e-6}
    )
    algorithm = {"name": "ppo", "n_steps": 256, "learning_rate": 3e-3}
    for critic, (least, most) in ((True, (0.9, 1)), (False, (-0.1, 0.1))):
        trainee = trained(
            environment=environment, randomization=[entries[0] | {"critic": critic}], algorithm=algorithm, steps=2048
        )
        assert least < trainee.metrics()["train/explained_variance"] <= most


@pytest.mark.parametrize("name", ["ppo", "sac"])
def test_the_actor_does_not_change_with_the_draws(name):
    policy = trained(
        environment="Pendulum-v1", randomization=TOLD, algorithm=quick(name), steps=64
    ).learner.model.policy
    one, other = ({"obs": torch.ones(1, 3), DRAWS: torch.full((1, 3), value)} for value in (-1.0, 1.0))
    assert policy._predict(one, deterministic=True).equal(policy._predict(other, deterministic=True))
    value = policy.predict_values if name == "ppo" else lambda seen: policy.critic(seen, torch.zeros(1, 1))[0]
    assert value(one) != value(other)


SAMPLE = ("recurrent_ppo", "sac")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in SAMPLE else pytest.mark.slow)
        for name in ("a2c", "ppo", "recurrent_ppo", "trpo", "ddpg", "td3", "sac", "tqc")
    ],
)
def test_it_resumes_exactly_and_saves_and_exports_the_stock_policy(name):
    keys = {"environment": toy(normalize=True), "algorithm": quick(name), "steps": 64}
    train("plain", **keys)
    train("whole", randomization=TOLD, **keys)
    with toy_fault("SIGTERM", at=35):
        rlcli("train", "recipe.yaml", "--out", "run", status=143)
    rlcli("train", "--resume", "run")
    assert_same_run("whole", "run")
    shapes = [{key: value.shape for key, value in load(policy_bytes(run)).items()} for run in ("plain", "run")]
    assert shapes[0] == shapes[1]
    for suffix in ("onnx", "zip"):
        rlcli("export", "run", "--out", f"policy.{suffix}")
    assert [
        each.name for each in onnxruntime.InferenceSession("policy.onnx").get_inputs() if "state" not in each.name
    ] == ["obs"]


@pytest.mark.parametrize("name", ["ppo", "sac"])
def test_both_engines_agree(name):
    algorithm = quick(name) | {"policy_kwargs": {"net_arch": [8], "optimizer_class": "sgd"}, "learning_rate": 0.01}
    for engine in ("auto", "reference"):
        train(
            engine,
            environment=toy(kwargs={"observations": "dict"}),
            randomization=TOLD,
            algorithm=algorithm,
            steps=32,
            engine=engine,
        )
    torch.testing.assert_close(load(policy_bytes("auto")), load(policy_bytes("reference")), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("name", "reward"), [("ppo", "gcl"), ("sac", "airl")])
def test_it_combines_with_a_learned_reward(name, reward):
    demonstrate(gym.make("Pendulum-v1"))
    environment = {"id": "Pendulum-v1", "max_episode_steps": 9, "normalize": True}
    result = train(environment=environment, randomization=TOLD, algorithm=quick(name), steps=64, **paid_by(reward))
    assert np.isfinite(result["learned_return_mean"])


def test_the_draws_are_told_on_the_scale_of_their_range():
    task = built("Hopper-v5", {"parameter": "body_mass", "scale": {"log_uniform": [0.25, 4]}, "critic": True})
    told, nominal = Batch([task], 0, 0).reset()[DRAWS][0], built("Hopper-v5").env.unwrapped.model.body_mass[1:]
    np.testing.assert_allclose(4.0**told, task.env.unwrapped.model.body_mass[1:] / nominal, rtol=1e-6)


def test_it_combines_with_masks_hindsight_and_a_cloning_stage():
    masked = toy(kwargs={"actions": "discrete", "masked": True})
    her = quick("sac") | {"her": True, "learning_starts": 24}
    goals = toy("Line", {"actions": "box"}, max_episode_steps=8)
    demonstrate(gym.make("Pendulum-v1"))
    stages = [{"name": "clone", "algorithm": {"name": "bc", "n_epochs": 1}}, {"name": "improve"}]
    for run, keys in {
        "masked": {"environment": masked, "algorithm": quick("maskable_ppo")},
        "her": {"environment": goals, "algorithm": her},
        "staged": {"environment": "Pendulum-v1", "demonstrations": "shown.npz", "stages": stages},
    }.items():
        train(run, randomization=TOLD, steps=48, **keys)
        assert read_state(Path(run, "checkpoints/last"))["learner"][f"{DRAWS} 0"].any()
