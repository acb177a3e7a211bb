"""Quicker steps for common Gymnasium tasks. They give the same bits, and a test holds them to that."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

# The release whose arithmetic is repeated here. Any other keeps its own methods.
_GYMNASIUM = "1.4."

Outcome = tuple[np.ndarray, float, bool, bool, dict[str, Any]]


def _cart_pole(env: Any, action: Any) -> Outcome:
    usual = env.kinematics_integrator == "euler" and env.steps_beyond_terminated is None
    if not (usual and type(action) is int and 0 <= action <= 1):
        return type(env).step(env, action)
    place, speed, angle, spin = np.asarray(env.state).tolist()
    cos, sin, mass = float(np.cos(angle)), float(np.sin(angle)), env.total_mass
    push = ((env.force_mag if action else -env.force_mag) + env.polemass_length * (spin * spin) * sin) / mass
    turn = (env.gravity * sin - cos * push) / (env.length * (4.0 / 3.0 - env.masspole * (cos * cos) / mass))
    acceleration, tau = push - env.polemass_length * turn * cos / mass, env.tau
    place, angle = place + tau * speed, angle + tau * spin
    env.state = np.array((place, speed + tau * acceleration, angle, spin + tau * turn))
    if fell := bool(abs(place) > env.x_threshold or abs(angle) > env.theta_threshold_radians):
        env.steps_beyond_terminated = 0
    reward = (-1.0 if fell else 0.0) if env._sutton_barto_reward else 1.0
    return env.state.astype(np.float32), reward, fell, False, {}


def _upright(env: Any, positions: list[float], _: list[float]) -> bool:
    (lowest, highest), (least, most) = env._healthy_z_range, env._healthy_angle_range
    return lowest < positions[1] < highest and least < positions[2] < most


def _upright_and_calm(env: Any, positions: list[float], speeds: list[float]) -> bool:
    (least, most), state = env._healthy_state_range, positions[2:] + speeds
    return _upright(env, positions, speeds) and least < min(state) and max(state) < most


def _planar_runner(is_healthy: Callable[..., bool] | None, env: Any, action: Any) -> Outcome:
    """Without `is_healthy` it cannot fall, and its speeds are not clipped."""
    mujoco, model, data = sys.modules["mujoco"], env.model, env.data
    if type(action) is not np.ndarray or action.shape != data.ctrl.shape:
        return type(env).step(env, action)
    start, data.ctrl[:] = data.qpos.item(0), action
    mujoco.mj_step(model, data, env.frame_skip)
    mujoco.mj_rnePostConstraint(model, data)
    positions, speeds = data.qpos.tolist(), data.qvel.tolist()
    speed, effort = (positions[0] - start) / env.dt, env._ctrl_cost_weight * np.add.reduce(action * action)
    earned, fell = env._forward_reward_weight * speed, False
    info = {"x_position": positions[0], "x_velocity": speed, "reward_forward": earned, "reward_ctrl": -effort}
    if is_healthy:
        healthy = is_healthy(env, positions, speeds)
        info["z_distance_from_origin"] = positions[1] - env.init_qpos.item(1)
        info["reward_survive"] = healthy * env._healthy_reward
        earned, fell = earned + info["reward_survive"], not healthy and env._terminate_when_unhealthy
        speeds = [-10.0 if value < -10 else 10.0 if value > 10 else value for value in speeds]
    seen = positions[1:] if env._exclude_current_positions_from_observation else positions
    return np.array(seen + speeds), earned - float(effort), fell, False, info


_STEPS: dict[str, Callable[..., Outcome]] = {
    "gymnasium.envs.classic_control.cartpole.CartPoleEnv": _cart_pole,
    "gymnasium.envs.mujoco.half_cheetah_v5.HalfCheetahEnv": partial(_planar_runner, None),
    "gymnasium.envs.mujoco.hopper_v5.HopperEnv": partial(_planar_runner, _upright_and_calm),
    "gymnasium.envs.mujoco.walker2d_v5.Walker2dEnv": partial(_planar_runner, _upright),
}


def take_shortcut(env: Any) -> None:
    """`env` is unwrapped. A subclass may have changed anything, and so is left alone."""
    step = _STEPS.get(f"{type(env).__module__}.{type(env).__name__}")
    if step and gym.__version__.startswith(_GYMNASIUM):
        env.step = partial(step, env)


def stop_mujocos_profiler() -> None:
    """Each new MjData turns it on, and reading the clock is up to a sixth of a step. A user's own timer stays."""
    if (mujoco := sys.modules.get("mujoco")) and mujoco.get_mjcb_time() is None:
        mujoco.set_mjcb_time(None)
