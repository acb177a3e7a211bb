import re
import subprocess
import sys

import gymnasium as gym
import mujoco
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from rlcli.environments.lookup import find_environment
from rlcli.tasks import canvas, navigation
from rlcli.tasks.cart_pole import CartPoleBalancing, CartPoleSwingUp, SparseCartPoleSwingUp
from rlcli.tasks.double_pendulum import DoublePendulum
from rlcli.tasks.mountain_car import MountainCar, SparseMountainCar
from rlcli.trust import Imports

OURS = [name for name, spec in gym.registry.items() if str(spec.entry_point).startswith("rlcli.tasks.")]


def played(env, policy, episodes, steps=500):
    """Each episode's return and length, and its last step's success. They are played side by side."""
    env.reset(seed=0)
    state, parameters = np.array([env.start() for _ in range(episodes)]).T, [getattr(env, n) for n in env.parameters]
    returns, lengths, alive = np.zeros(episodes), np.zeros(episodes), np.ones(episodes, bool)
    for _ in range(steps):
        state, reward, terminated, success = env.advance(state, policy(np.array(state)), *parameters)
        returns, lengths, alive = returns + alive * reward, lengths + alive, alive & np.logical_not(terminated)
        if not alive.any():
            break
    return returns, lengths, success


def uniform():
    generator = np.random.default_rng(1)
    return lambda state: generator.uniform(-1, 1, (1, state.shape[1]))


def along_the_velocity(state):
    return np.sign(state[1:2])


@pytest.mark.filterwarnings("ignore:.*infinity")
@pytest.mark.parametrize("env_id", OURS)
def test_gymnasiums_checker(env_id):
    env = gym.make(env_id)
    assert env.spec.max_episode_steps == 500 or not re.search("rllab|Sparse", env_id)
    # MuJoCo's own renderer needs OpenGL.
    check_env(env.unwrapped, skip_render_check=hasattr(env.unwrapped, "model"))


def test_other_tools_load_only_the_task_that_they_make():
    program = """
import sys, gymnasium
gymnasium.make("rlcli.tasks:rllab/MountainCar-v0").reset()
assert not {"torch", "pygame", "mujoco", "rlcli.environments", "rlcli.tasks.cart_pole"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_recipe_may_use_the_other_tools_name():
    assert find_environment("rlcli.tasks:rllab/MountainCar-v0", Imports()).id == "rllab/MountainCar-v0"


@pytest.mark.parametrize(
    "env_id", [name for name in OURS if re.search("(Balancing|SwingUp|MountainCar|Navigation)-", name)]
)
def test_the_picture_shows_the_body_move_to_the_right(env_id):
    env, columns = gym.make(env_id, render_mode="rgb_array"), []
    env.reset(seed=0)
    for x in (-0.2, 0.2):
        env.unwrapped.state = (x, *env.unwrapped.state[1:])
        columns.append((np.abs(env.render() - np.array(canvas.BODY)).max(2) < 5).nonzero()[1].mean())
    assert columns[0] < 290 and columns[1] > 310


def test_the_cars_measured_scores():
    returns, lengths, _ = played(MountainCar(), uniform(), 300)
    assert returns.mean() == pytest.approx(-415.3, abs=0.5) and (lengths == 500).all()
    assert played(MountainCar(), lambda state: 0 * state[:1], 50)[0].mean() == pytest.approx(-416.7, abs=1)
    returns, lengths, _ = played(MountainCar(), along_the_velocity, 300)
    assert (lengths.mean(), returns.mean()) == pytest.approx((88, -59.5), rel=0.06)


def test_the_cart_poles_random_scores():
    assert played(CartPoleBalancing(), uniform(), 5000)[0].mean() == pytest.approx(76, rel=0.04)
    assert played(CartPoleSwingUp(), uniform(), 1000)[0].mean() == pytest.approx(-153.4, rel=0.05)


def test_the_double_pendulums_random_score():
    assert played(DoublePendulum(), uniform(), 3000)[0].mean() == pytest.approx(149.7, rel=0.05)


def test_the_sparse_car_is_paid_once_on_arrival():
    env, outcomes = SparseMountainCar(), []
    observation, terminated = env.reset(seed=0)[0], False
    while not terminated and len(outcomes) < 500:
        observation, reward, terminated, _, info = env.step(np.sign(observation[1:]))
        outcomes.append((reward, info["is_success"], observation[0] >= 0.6))
    assert outcomes == [(0, False, False)] * (len(outcomes) - 1) + [(1, True, True)]


@pytest.mark.parametrize(
    ("task", "place", "angle", "action", "reward", "terminated"),
    [
        (CartPoleBalancing, 2.3, 0.15, 0, 9.988, False),
        (CartPoleBalancing, 0, -0.036, 7, 9.999, False),
        (CartPoleBalancing, -2.5, 0, 0, 0, True),
        (CartPoleBalancing, 0, -0.21, 0, 0, True),
        (CartPoleSwingUp, 2.9, np.pi, 0, -1, False),
        (CartPoleSwingUp, -3.1, 0, 0, -100, True),
        (SparseCartPoleSwingUp, 0, 0.6, 0, 1, False),
        (SparseCartPoleSwingUp, 0, 0.65, 0, 0, False),
        (SparseCartPoleSwingUp, 3.1, 0, 0, 0, True),
    ],
)
def test_the_cart_poles_rewards(task, place, angle, action, reward, terminated):
    env = task()
    env.state = (place, 0, angle, 0, place - np.sin(angle) / 2, np.cos(angle) / 2, 0, 0)
    assert env.step([action])[1:3] == (pytest.approx(reward, abs=2e-4), terminated)


@pytest.mark.parametrize(("shift", "reward"), [(4.9, 0), (5.1, 1), (-5.1, 0)])
def test_the_cheetah_sees_its_centre_of_mass_and_is_paid_beyond_five_metres(shift, reward):
    env = gym.make("rlcli/SparseHalfCheetah-v0").unwrapped
    env.reset(seed=0)
    env.data.qpos[0], env.data.qvel[0] = shift, 1
    observation, paid, *_ = env.step(np.zeros(6))
    mujoco.mj_forward(env.model, env.data)
    centre = np.average(env.data.xipos, 0, env.model.body_mass)
    np.testing.assert_allclose(observation, [*env.data.qpos[1:], *env.data.qvel, *centre], atol=1e-12)
    assert (paid, env.dt) == (reward, 0.01)


def test_navigations_starts():
    def starts(kind):
        env = navigation.Navigation(kind)
        return {tuple(env.reset(seed=seed)[0][:2]) for seed in range(300)}

    shown, new = starts("demonstrated"), starts("new")
    assert (len(shown), len(new), shown & new) == (32, 300, set())
    np.testing.assert_allclose(np.mean(list(new), 0), np.mean(list(shown), 0), atol=0.06)
    with pytest.raises(ValueError, match="'demonstrated' or 'new'"):
        starts("old")


def test_navigation_pays_for_going_around_the_obstacles():
    def heading(state, x, y):
        return np.clip(3 * (np.array([x + 0 * state[0], y + 0 * state[0]]) - state[:2]) - state[2:], -1, 1)

    def around(state):
        in_the_gap = heading(state, 0.1, -0.05)
        return np.where(
            state[0] < -0.2, in_the_gap, np.where(state[0] < 0.4, heading(state, 0.7, -0.6), straight(state))
        )

    def straight(state):
        return heading(state, *navigation.GOAL)

    (direct, lengths, arrived), (detour, _, also_arrived), (still, _, never) = (
        played(navigation.Navigation("new"), policy, 200, 100) for policy in (straight, around, lambda s: 0 * s[:2])
    )
    assert arrived.all() and also_arrived.all() and not never.any() and (lengths == 100).all()
    assert still.mean() < direct.mean() < detour.mean() - 10
