"""Looks at a model, and writes a first recipe for it: walking if it has a floating base, and else reaching."""

import json
import os
from pathlib import Path

import mujoco
import numpy as np

from rlcli.environments.building import silence_libraries
from rlcli.environments.robots import model_files
from rlcli.environments.robots.drive import is_plain, own_limits
from rlcli.environments.robots.parts import driven_joints, is_servo, joints_of_actuators
from rlcli.environments.robots.robot import first_keyframe, with_actuators
from rlcli.errors import InputError, Problem, SettingError

_WALKING = """\
  max_episode_steps: 1000
  commands:
    velocity: {{uniform: [[-{speed}, -{sideways}], [{speed}, {sideways}]], every: 5}}   # forwards and leftwards, m/s
  observations:
    - joint_positions
    - joint_velocities
    - {{gravity: {name}}}
    - {{body_velocity: {name}}}
    - {{body_angular_velocity: {name}}}
    - last_action
    - {{command: velocity}}
  rewards:
    tracking: {tracking}
    speed_error: {{weight: 0, expression: {speed_error}}}   # only logged
    alive: 0.5
    tilt: {{weight: -2, expression: {tilt}}}
    spin: {{weight: -0.02, expression: {spin}}}
    jerk: {{weight: -0.02, expression: "sum((action - last_action) ** 2)"}}
  terminate: {terminate}
"""
_REACHING = """\
  max_episode_steps: 100
  commands:
    target: {{uniform: [{low}, {high}]}}   # a box that the tip can reach
  observations:
    - joint_positions
    - joint_velocities
    - {offset}
    - last_action
    - {{command: target}}
  rewards:
    closeness: {closeness}
    distance: {{weight: -{weight}, expression: {distance}}}
    jerk: {{weight: -0.01, expression: "sum((action - last_action) ** 2)"}}
  success: {success}
"""
_LEARNING = """\
  n_envs: 32
  normalize: true

randomization:
  - {{parameter: body_mass, scale: {{uniform: [0.9, 1.1]}}}}

algorithm:
  name: ppo
  n_steps: 64
  batch_size: 512
  n_epochs: 5
  gamma: {gamma}
  learning_rate: {{linear: [1e-3, 0]}}
  policy_kwargs: {{net_arch: [128, 128], activation_fn: elu, log_std_init: -1}}

steps: {steps}
"""


def starter_for(file: Path, folder: Path) -> str:
    """For a recipe in `folder`."""
    silence_libraries()
    try:
        if os.path.exists(file) or len(file.parts) > 1:  # noqa: PTH110 (false for any unusable name)
            path = model_files.find_model(str(file.resolve()))
            return _recipe(path, Path(os.path.relpath(path, folder.resolve())).as_posix())
        return _recipe(model_files.find_model(file.name), file.name)
    except SettingError as error:
        raise InputError(Problem(str(error), place="--model")) from None


def _recipe(path: Path, written: str) -> str:
    model = with_actuators(model_files.open_model(path), path)
    data, keyframe = mujoco.MjData(model), first_keyframe(model, None)
    mujoco.mj_resetDataKeyframe(model, data, keyframe)
    mujoco.mj_forward(model, data)
    joints = driven_joints(model)
    root = model.body_rootid[model.jnt_bodyid[joints[0]] if len(joints) else min(1, model.nbody - 1)]
    floats = any(model.jnt_type[model.body_rootid[model.jnt_bodyid] == root] == mujoco.mjtJoint.mjJNT_FREE)
    lines = ["environment:", f"  model: {json.dumps(written, ensure_ascii=False)}"]
    has_ground = (model.geom_contype | model.geom_conaffinity)[model.body_weldid[model.geom_bodyid] == 0].any()
    lines += ["  floor: true"] * (floats and not has_ground)
    named = f"keyframe: {json.dumps(name)}, " if keyframe >= 0 and (name := model.key(keyframe).name) else ""
    lines += ["  control_hz: 50", f"  reset: {{{named}noise: {_rounded(0.1 * _scale(model))}}}"]
    lines += [f"  actions: {_actions(model, root)}"] * bool(is_plain(model).any())
    task = _walking(model, data, root) if floats else _reaching(model, data, root)
    learning = {"gamma": 0.98, "steps": "3e6"} if floats else {"gamma": 0.95, "steps": "500_000"}
    return "\n".join(lines) + "\n" + task + _LEARNING.format(**learning)


def _rounded(value: float) -> float:
    return float(f"{value:.2g}") + 0


def _scale(model: mujoco.MjModel) -> float:
    """Half a radian, or less where the joints have little room."""
    joints = driven_joints(model)
    room = np.ptp(model.jnt_range[joints[model.jnt_limited[joints] > 0]], axis=1) / 2
    return min(0.5, np.median(room)) if len(room) else 0.5


def _actions(model: mujoco.MjModel, root: int) -> str:
    plain, scale = is_plain(model), _scale(model)
    motors = plain & ~is_servo(model)
    if not motors.any():
        return f"{{type: position, scale: {_rounded(scale)}}}"
    limits, guess = own_limits(model)[motors], ""
    if np.isinf(limits).any():
        limits = np.array([_rounded(model.body_subtreemass[root] * 9.81 * model.stat.extent / 4)])
        guess = f", limit: {limits[0]}"
    kp = np.median(limits) / (2 * scale)
    inertia = model.dof_M0[model.jnt_dofadr[joints_of_actuators(model)[motors]]]
    # More damping than this would be unstable, where MuJoCo integrates it explicitly.
    kd = min(np.sqrt(kp * np.median(inertia)), 0.5 * inertia.min() / model.opt.timestep)
    note = "the limit and the gains are guesses" if guess else "the gains are guesses"
    return f"{{type: position, kp: {_rounded(kp)}, kd: {_rounded(kd)}, scale: {_rounded(scale)}{guess}}}   # {note}"


def _name_of(model: mujoco.MjModel, body: int) -> str:
    if not (name := model.body(body).name):
        raise SettingError("model", f"body number {body} needs a name, for a recipe to refer to it.")
    return name


def _quoted(**texts: str) -> dict[str, str]:
    return {key: json.dumps(text, ensure_ascii=False) for key, text in texts.items()}


def _walking(model: mujoco.MjModel, data: mujoco.MjData, root: int) -> str:
    body = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]
    body = body[model.body_rootid[body] == root][0]
    name, own = _name_of(model, body), model.body_rootid[model.geom_bodyid] == root
    # The legs' length, since a model may start in the air.
    height = data.xpos[body, 2] - (data.geom_xpos[own, 2] - model.geom_size[own].min(1)).min()
    speed, down = _rounded(min(1.5 * np.sqrt(max(height, 0.01)), 1)), -data.xmat[body, 6:]
    error = f"norm(body_velocity({name!r})[:2] - velocity)"
    tilt = f"norm(gravity({name!r}) - {(down.round(2) + 0).tolist()})"
    texts = _quoted(
        name=name,
        tracking=f"exp(-{_rounded(4 / speed**2)} * {error} ** 2)",
        speed_error=error,
        tilt=f"{tilt} ** 2",
        spin=f"norm(body_angular_velocity({name!r})) ** 2",
        terminate=f"body_position({name!r})[2] < {_rounded(height / 2)} or {tilt} > 0.8",
    )
    return _WALKING.format(speed=speed, sideways=_rounded(speed / 2), **texts)


def _reaching(model: mujoco.MjModel, data: mujoco.MjData, root: int) -> str:
    bodies = np.flatnonzero((model.body_rootid == root) & (model.body_weldid > 0))
    depth = np.zeros(model.nbody, int)
    for body in range(1, model.nbody):
        depth[body] = depth[model.body_parentid[body]] + 1
    last = bodies[depth[bodies].argmax()] if len(bodies) else root
    kinds = (
        ("site", model.site_bodyid, model.site, data.site_xpos),
        ("geom", model.geom_bodyid, model.geom, data.geom_xpos),
    )
    tips = [
        (f"{kind}_position({part(n).name!r})", places[n])
        for kind, owners, part, places in kinds
        for n in np.flatnonzero(np.isin(owners, [last, model.body_parentid[last]] if kind == "site" else last))[::-1]
        if part(n).name and owners[n] in bodies
    ]
    tip, place = tips[0] if tips else (f"body_position({_name_of(model, last)!r})", data.xpos[last])
    random, home, reached = np.random.default_rng(0), data.qpos.copy(), []
    positions = model.jnt_qposadr[driven_joints(model)]
    for _ in range(200):
        data.qpos[positions] = home[positions] + _scale(model) * random.uniform(-1, 1, len(positions))
        mujoco.mj_kinematics(model, data)
        reached.append(place.copy())
    low, high = np.quantile(reached, [0.25, 0.75], axis=0)
    size, distance = max(float(np.linalg.norm(high - low)), 0.01), f"norm({tip} - target)"
    texts = _quoted(
        offset=f"{tip} - target",
        distance=distance,
        closeness=f"exp(-{distance} / {_rounded(size / 5)})",
        success=f"{distance} < {_rounded(size / 10)}",
    )
    box = {"low": (low.round(3) + 0).tolist(), "high": (high.round(3) + 0).tolist()}
    return _REACHING.format(weight=_rounded(1 / size), **box, **texts)
