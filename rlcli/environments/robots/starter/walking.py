"""A task of following velocity commands."""

import re

import mujoco
import numpy as np

from rlcli.environments.robots.parts import along_one_axis
from rlcli.environments.robots.preparing import lowest_points
from rlcli.environments.robots.starter.text import name_of, quoted, rounded, term


def feet_of(model: mujoco.MjModel, data: mujoco.MjData, root: int) -> list[int]:
    """The bodies that reach lowest, on limbs of two joints or more, the front ones first, and left before right."""
    bottoms, own = lowest_points(model, data), model.body_rootid[model.geom_bodyid] == root
    base, ground = data.xpos[root, 2], bottoms[own].min(initial=np.inf)
    joints = np.zeros(model.nbody, int)
    for body in range(1, model.nbody):
        joints[body] = joints[model.body_parentid[body]] + model.body_jntnum[body] * (body != root)
    feet: dict[int, int] = {}
    for geom in sorted(np.flatnonzero(own & (bottoms < ground + 0.2 * (base - ground))), key=bottoms.__getitem__):
        if joints[body := model.geom_bodyid[geom]] > 1 and ground < base:
            feet.setdefault(model.body_weldid[body], int(body))
    return sorted(feet.values(), key=lambda body: tuple(np.sign(data.xpos[root, :2] - data.xpos[body, :2])))


def crouch(model: mujoco.MjModel, data: mujoco.MjData) -> dict[str, float]:
    """Where a knee cannot be straight and has been bent, the joint above it takes half the angle back."""
    pose: dict[str, float] = {}
    for knee in along_one_axis(model):
        angle = data.qpos[place := model.jnt_qposadr[knee]]
        hip = model.body_jntadr[model.body_weldid[model.body_parentid[model.jnt_bodyid[knee]]]]
        if angle != model.qpos0[place] and hip in along_one_axis(model):
            back = -angle / 2 * (data.xaxis[knee] @ data.xaxis[hip])
            low, high = model.jnt_range[hip] if model.jnt_limited[hip] else (-np.inf, np.inf)
            pose |= {re.escape(model.joint(hip).name): rounded(back)} if low <= rounded(back) <= high else {}
    return pose


def walking(model: mujoco.MjModel, data: mujoco.MjData, root: int) -> list[str]:
    floating = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]
    name = name_of(model, base := floating[model.body_rootid[floating] == root][0])
    # The legs' length, since a model may start in the air.
    bottoms = lowest_points(model, data)[model.body_rootid[model.geom_bodyid] == root]
    height = max(data.xpos[base, 2] - bottoms.min(initial=np.inf), 0.01)
    speed, velocity, spin = (
        rounded(min(2 * np.sqrt(height), 1)),
        f"body_velocity({name!r})",
        f"body_angular_velocity({name!r})",
    )
    error = f"norm({velocity}[:2] - velocity)"
    tilt = f"norm(gravity({name!r}) - {(-data.xmat[base, 6:].round(2) + 0).tolist()})"
    lines = [
        "  commands:",
        f"    velocity: {{uniform: [{[-speed, -speed / 2]}, {[speed, speed / 2]}], every: 5}}   # m/s",
    ]
    lines += ["  observations:", "    - joint_positions", "    - joint_velocities"]
    lines += [f"    - {{{kind}: {quoted(name)}}}" for kind in ("gravity", "body_velocity", "body_angular_velocity")]
    lines += ["    - last_action", "    - {command: velocity}", "  rewards:"]
    lines += [
        term("tracking", 2, f"exp(-{rounded(4 / speed**2):g} * {error} ** 2)"),
        term("straight", 1, f"exp(-2 * {spin}[2] ** 2)"),
        *_gait(model, feet_of(model, data, root)),
        term("height", -5 / height**2, f"(body_position({name!r})[2] - {rounded(0.95 * height)}) ** 2"),
        term("bounce", -1, f"{velocity}[2] ** 2"),
        term("tilt", -5, f"{tilt} ** 2"),
        term("posture", -1.2 / model.nu, "sum((joint_positions - default_positions) ** 2)"),
        term("jerk", -0.24 / model.nu, "sum((action - last_action) ** 2)"),
        term("speed_error", 0, error) + "   # only logged",
    ]
    return [*lines, f"  terminate: {quoted(f'body_position({name!r})[2] < {rounded(height / 2)} or {tilt} > 1')}"]


def _gait(model: mujoco.MjModel, feet: list[int]) -> list[str]:
    names = [repr(model.body(foot).name) for foot in feet if model.body(foot).name]
    if not 2 <= len(names) <= 8:
        return []
    every = ", ".join(names)
    flight = f"sum(contact({every}) * (air_time({every}) > 0) * (min(air_time({every}), 0.25) - 0.1))"
    lines = [term("strides", 80 / len(names), flight)]
    if len(names) == 4:
        diagonals = f"contact({names[0]}, {names[1]}) - contact({names[3]}, {names[2]})"
        lines.append(term("trot", -0.15, f"sum(abs({diagonals}))"))
    return lines
