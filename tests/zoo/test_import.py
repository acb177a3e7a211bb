from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib.common.wrappers import TimeFeatureWrapper

from rlcli.environments.added_wrappers import FrameSkip, History, TimeFeature
from support.commands import refusal, rlcli, rlcli_json


def converted(text, env, file="ppo.yml", *more):
    Path(file).write_text(text)
    result = rlcli_json("import-zoo", file, "--env", env, "--out", "recipe.yaml", "--force", *more)
    return rlcli_json("check", "recipe.yaml")["recipes"][0]["resolved"], result["notes"]


def test_schedules_networks_normalization_wrappers_and_merges():
    recipe, notes = converted(
        """
Other-v0: &shared
  n_timesteps: !!float 2e3
  normalize: "{'norm_obs': True, 'norm_reward': False}"
  gamma: 0.1
Pendulum-v1:
  <<: *shared
  gamma: 0.5
  gamma: 0.7
  n_envs: 2
  n_steps: 64
  learning_rate: lin_4e-3
  env_kwargs: {g: 3.0}
  env_wrapper:
    - sb3_contrib.common.wrappers.TimeFeatureWrapper
    - rl_zoo3.wrappers.HistoryWrapper: {horizon: 3}
  policy_kwargs: "dict(log_std_init=-1.5, activation_fn=nn.LeakyReLU,
                       net_arch=[dict(pi=[8], vf=[4, 4])], optimizer_class=RMSpropTFLike)"
""",
        "pendulum-v1",
    )
    algorithm, environment = recipe["algorithm"], recipe["environment"]
    assert (recipe["steps"], algorithm["gamma"], algorithm["learning_rate"]) == (2000, 0.7, {"linear": [0.004, 0]})
    network = {"log_std_init": -1.5, "activation_fn": "leaky_relu", "optimizer_class": "rmsprop_tf_like"}
    assert algorithm["policy_kwargs"].items() >= (network | {"net_arch": {"pi": [8], "vf": [4, 4]}}).items()
    assert (environment["normalize"]["observations"], environment["normalize"]["rewards"]) == (True, False)
    assert (environment["kwargs"], environment["n_envs"], notes) == ({"g": 3}, 2, [])
    assert environment["wrappers"][1] == {"name": "rlcli.History", "kwargs": {"horizon": 3}}
    rlcli("train", "recipe.yaml", "--set", "steps=128", "--set", "evaluation.episodes=1")


def test_noise_the_default_entry_and_the_algorithm_by_flag():
    text = "default: {n_timesteps: 500, noise_type: ornstein-uhlenbeck, noise_std: 0.3, buffer_size: !!float 1e4}"
    recipe, notes = converted(text, "Pendulum-v1", "mine.yml", "--algo", "TD3")
    assert recipe["algorithm"]["action_noise"].items() >= {"name": "ornstein_uhlenbeck", "sigma": 0.3}.items()
    assert recipe["algorithm"]["buffer_size"] == 10_000 and notes == ["It has the settings of the entry default."]
    assert "unless --algo does" in refusal("import-zoo", "mine.yml", "--env", "Pendulum-v1", "--out", "other.yaml")


def test_hindsight_on_a_task_whose_version_is_gone():
    text = """FetchReach-v1: {n_timesteps: 2000, model_class: sac, policy: MlpPolicy, n_sampled_goal: 2,
    online_sampling: true, env_wrapper: [sb3_contrib.common.wrappers.TimeFeatureWrapper]}"""
    recipe, notes = converted(text, "FetchReach-v1", "her.yml")
    assert (recipe["algorithm"]["name"], recipe["algorithm"]["her"]["n_sampled_goal"]) == ("sac", 2)
    assert "takes its place" in notes[0] and "online_sampling is left out" in notes[1]
    assert notes[0] in Path("recipe.yaml").read_text()
    rlcli("train", "recipe.yaml", "--set=steps=110", "--set=evaluation.episodes=1", "--set=algorithm.batch_size=8")


def test_a_picture_is_resized():
    wrappers = "[rl_zoo3.wrappers.FrameSkip, {rl_zoo3.wrappers.YAMLCompatResizeObservation: {shape: [40, 48]}}]"
    converted(f"CarRacing-v3: {{n_timesteps: 100, env_wrapper: {wrappers}}}", "CarRacing-v3")
    assert "Box(40, 48, 3)" in rlcli("check", "recipe.yaml").stdout


def test_a_masked_task_shows_zero_velocities():
    converted(
        "CartPoleNoVel-v1: {n_timesteps: 16, n_steps: 16, batch_size: 16, n_epochs: 1}",
        "CartPoleNoVel-v1",
        "ppo_lstm.yml",
    )
    rlcli("train", "recipe.yaml", "--out", "run")
    rlcli("record", "run", "--out", "seen.npz", "--episodes", 1)
    assert np.load("seen.npz")["observations"].any(0).tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("""policy_kwargs: "dict(x=open('ran', 'w'))" """, "ppo.yml:3  policy_kwargs: `open('ran', 'w')` is code"),
        ("""normalize: "__import__('os').mkdir('ran')" """, "is code, and not plain data"),
        ("callback: [my.Callback]", "ppo.yml:3  callback: names Python"),
        ("env_wrapper: os.system", "from a package that rlcli does not know"),
        ("env_wrapper: rl_zoo3.wrappers.ActionSmoothingWrapper", "has no counterpart"),
        ("n_stepz: 3", "Did you mean n_steps?"),
        ("noise_type: 3", "has the wrong form"),
        ("gamma: !!python/object/apply:os.mkdir [ran]", "is not allowed"),
    ],
)
def test_what_cannot_be_carried_over_is_named_and_never_run(line, cause):
    Path("ppo.yml").write_text(f"CartPole-v1:\n  n_timesteps: 10000\n  {line}\n")
    assert cause in refusal("import-zoo", "ppo.yml", "--env", "CartPole-v1", "--out", "recipe.yaml")
    assert not Path("ran").exists() and not Path("recipe.yaml").exists()


def test_the_time_feature_is_that_of_sb3_contrib():
    ours, theirs = (kind(gym.make("Pendulum-v1", max_episode_steps=5)) for kind in (TimeFeature, TimeFeatureWrapper))
    assert ours.observation_space == theirs.observation_space
    for seed in range(2):
        seen = [[env.reset(seed=seed)[0], *(env.step([1.0])[0] for _ in range(5))] for env in (ours, theirs)]
        np.testing.assert_array_equal(*seen)


def test_history_and_frame_skip():
    bare, wrapped = gym.make("Pendulum-v1"), History(FrameSkip(gym.make("Pendulum-v1"), 2), 2)
    first, action = bare.reset(seed=0)[0], np.float32([0.5])
    assert wrapped.reset(seed=0)[0].tolist() == [0, 0, 0, *first, 0, 0]
    (_, reward, *_), (third, later, *_) = bare.step(action), bare.step(action)
    observation, earned, *_ = wrapped.step(action)
    assert (observation.tolist(), earned) == ([*first, *third, 0, 0.5], reward + later)
