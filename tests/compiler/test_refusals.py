import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from rlcli.recipe.loading import bundled_recipes
from support.commands import QUICK_DQN, recipe, refusal, rlcli, toy


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"environment": toy(kwargs={"actions": "unbounded"})}, "action bounds"),
        ({"environment": toy(kwargs={"actions": "huge"})}, "action bounds"),
        ({"environment": toy(kwargs={"observations": "nested"})}, "FlattenObservation"),
        ({"environment": toy(kwargs={"observations": "small_image"})}, "36 pixels"),
        ({"environment": toy("Klock")}, "Did you mean Clock?"),
        ({"environment": {"id": "Pendulum-v1", "kwargs": {"gg": 1}}}, "takes no such argument"),
        ({"environment": {"id": "Pendulum-v1", "kwargs": {"render_mode": "human"}}}, "--watch"),
        ({"environment": {"id": "CartPole-v1", "wrappers": ["NormalizeObservation"]}}, "normalize: true"),
        ({"environment": {"id": "CartPole-v1", "atari": True}}, "not an Atari game"),
        ({"environment": {"id": "CartPole-v1", "n_envs": 5000}}, "less than or equal to 4096"),
        ({"steps": 1e13}, "at most 1e12"),
        ({"algorithm": "maskable_ppo"}, "action_masks()"),
        ({"algorithm": "her"}, "her: true"),
        ({"algorithm": QUICK_DQN | {"her": True}}, "needs a goal task"),
        ({"algorithm": QUICK_DQN | {"learning_starts": 128}}, "nothing would be learned"),
        ({"algorithm": QUICK_DQN | {"optimize_memory_usage": True}}, "time limits"),
        ({"algorithm": QUICK_DQN, "evaluation": {"deterministic": False}}, "no distribution"),
        ({"algorithm": {"name": "ppo", "use_sde": True}}, "needs Box actions"),
        ({"algorithm": {"name": "ppo", "policy": "CnnPolicy"}}, "does not fit"),
        ({"algorithm": {"name": "trpo", "value_epsilon": 0.5}}, "has no effect"),
        ({"algorithm": "ars", "environment": "CliffWalking-v1"}, "max_episode_steps"),
        ({"evaluation": {"scenarios": {"other": {"id": "Acrobot-v1"}}}}, "the policy has the observations"),
        ({"evaluation": {"scenarios": {"raw": {"normalize": True}}}}, "a scenario cannot change it"),
        ({"evaluation": {"scenarios": {"=cmd()": {}}}}, "a name is up to 60"),
        ({"init": "nowhere"}, "is not a run"),
        ({"imports": ["missing.py"]}, "there is no file"),
        ({"device": "cuda:63"}, "has no cuda:63"),
    ],
)
def test_before_any_training(keys, cause):
    assert cause in refusal("train", recipe(**keys))
    assert not Path("runs").exists()


@pytest.mark.parametrize(("env_id", "extra"), [("ALE/Pong-v5", "atari"), ("FetchReach-v4", "robotics")])
def test_a_missing_extra_names_its_install_command(env_id, extra):
    with (
        mock.patch("rlcli.environments.lookup.find_spec", return_value=None),
        mock.patch.dict("gymnasium.registry", clear=True),
    ):
        assert f"[{extra}]" in refusal("check", recipe(environment=env_id))


def test_a_buffer_must_fit_the_memory_and_the_disk():
    file = recipe(environment="Humanoid-v5", algorithm="sac", steps=2_000_000)
    with mock.patch("rlcli.compiler.resources.total_memory", return_value=2 * 10**9):
        assert "buffer_size: the stored experience needs 2.9 GB of memory" in refusal("train", file)
        rlcli("check", file, "--set", "steps=1000")
        assert "28.2 GB of memory" in refusal("check", recipe("pong.yaml", environment="ALE/Pong-v5", algorithm="dqn"))
    with mock.patch("shutil.disk_usage", return_value=mock.Mock(free=10**9)):
        assert "2.9 GB of free disk" in refusal("train", file)


def test_bundled_recipes_are_valid():
    with mock.patch("rlcli.compiler.pipeline.resource_problems", return_value=[]):
        assert rlcli("check", *bundled_recipes()).stdout.count(": valid") == len(bundled_recipes())


def test_checking_does_not_import_torch():
    program = "import sys; sys.modules['torch'] = None; from rlcli.cli.app import main; main()"
    subprocess.run([sys.executable, "-c", program, "check", "cartpole-trpo", "hopper-ppo", "pendulum-sac"], check=True)
