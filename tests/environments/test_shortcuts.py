import time

import gymnasium as gym
import mujoco
import numpy as np
import pytest

from rlcli.environments.shortcuts import stop_mujocos_profiler, take_shortcut
from rlcli.tasks.hidden_velocity import CartPoleNoVelocity

LOOSE = {"exclude_current_positions_from_observation": False, "ctrl_cost_weight": 0.3, "forward_reward_weight": 2}


@pytest.mark.filterwarnings("ignore:.*already returned terminated")
@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [
        ("CartPole-v1", {}),
        ("CartPole-v1", {"sutton_barto_reward": True}),
        ("HalfCheetah-v5", {}),
        ("HalfCheetah-v5", LOOSE | {"frame_skip": 2}),
        ("Hopper-v5", {}),
        ("Hopper-v5", LOOSE | {"terminate_when_unhealthy": False, "healthy_state_range": (-3, 3)}),
        ("Walker2d-v5", {}),
        ("Walker2d-v5", LOOSE | {"terminate_when_unhealthy": False, "healthy_reward": 0.5}),
    ],
)
def test_a_shortcut_gives_gymnasiums_steps_bit_for_bit(env_id, kwargs):
    ours, theirs = (gym.make(env_id, max_episode_steps=150, disable_env_checker=True, **kwargs) for _ in range(2))
    take_shortcut(ours.unwrapped)
    assert "step" in vars(ours.unwrapped)
    theirs.action_space.seed(0)
    for seed in range(25):
        ours.reset(seed=seed), theirs.reset(seed=seed)
        # One step past the end too.
        ends = 0
        while ends < 2:
            action = theirs.action_space.sample()
            action = action if action.ndim else action.item()
            (observation, *outcome), (expected, *expected_outcome) = ours.step(action), theirs.step(action)
            np.testing.assert_array_equal(observation, expected, strict=True)
            assert outcome == expected_outcome
            ends += bool(ends or outcome[1] or outcome[2])


def test_a_subclass_keeps_its_own_step():
    env = CartPoleNoVelocity()
    take_shortcut(env)
    env.reset(seed=0)
    assert env.step(0)[0].shape == (2,)


def test_stopping_the_profiler_changes_no_step_and_spares_a_users_timer():
    def stepped(stop):
        env = gym.make("Ant-v5")
        if stop:
            stop_mujocos_profiler()
        env.reset(seed=0)
        observations = [env.step(np.full(8, 0.3, np.float32))[0] for _ in range(20)]
        return np.array(observations).tobytes(), env.unwrapped.data.timer[0].duration > 0

    (stock, was_timed), (ours, is_timed) = stepped(False), stepped(True)
    assert (ours, was_timed, is_timed) == (stock, True, False)
    mujoco.set_mjcb_time(time.perf_counter)
    try:
        assert stepped(True) == (stock, True)
    finally:
        mujoco.set_mjcb_time(None)
