"""The whole recipe: walking for a robot with a floating base or legs, and reaching for any other."""

import json
import os
import re
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from rlcli.environments.building import silence_libraries
from rlcli.environments.robots import model_files
from rlcli.environments.robots.drive import is_plain, own_limits, usual_scales
from rlcli.environments.robots.parts import actuator_names, is_servo, joints_of_actuators
from rlcli.environments.robots.preparing import posed, prepare, robots_root
from rlcli.environments.robots.starter.reaching import reaching
from rlcli.environments.robots.starter.text import quoted, rounded
from rlcli.environments.robots.starter.walking import crouch, feet_of, walking
from rlcli.errors import InputError, Problem, SettingError
from rlcli.recipe.robot import Declared

_WALKING_TIMESTEP = 0.005
_LEARNING = """\
  n_envs: 32
  normalize: true

randomization:
  - {{parameter: body_mass, scale: {{uniform: [0.9, 1.1]}}}}

algorithm:
  name: ppo
  n_steps: 64
  batch_size: 512
  n_epochs: 4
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


def _opened(path: Path, **keys: Any) -> tuple[mujoco.MjModel, mujoco.MjData, int]:
    model, keyframe, home = prepare(model_files.open_model(path), path, Declared(**keys))
    return model, posed(model, keyframe, home), keyframe


def _recipe(path: Path, written: str) -> str:
    lines, (model, data, keyframe) = ["environment:", f"  model: {quoted(written)}"], _opened(path)
    keys: dict[str, Any] = {}
    if model_files.is_urdf(path) and not model.body_jntnum[1] and len(feet_of(model, data, 1)) > 1:
        lines.append("  floating: true   # it has legs, so its base is set free")
        keys["floating"] = True
        model, data, keyframe = _opened(path, **keys)
    root = robots_root(model)
    floats = any(model.jnt_type[model.body_rootid[model.jnt_bodyid] == root] == mujoco.mjtJoint.mjJNT_FREE)
    if pose := crouch(model, data) if floats and keyframe < 0 else {}:
        model, data, keyframe = _opened(path, reset={"pose": pose}, **keys)
    has_ground = (model.geom_contype | model.geom_conaffinity)[model.body_weldid[model.geom_bodyid] == 0].any()
    lines += ["  floor: true"] * (floats and not has_ground) + ["  control_hz: 50"]
    options = model.opt
    if floats and (options.timestep < _WALKING_TIMESTEP or options.cone):
        options.timestep, options.integrator = _WALKING_TIMESTEP, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        lines.append(f"  timestep: {_WALKING_TIMESTEP}   # with the next line, quicker than the model's own physics")
        lines.append("  solver: {integrator: implicitfast, cone: pyramidal, impratio: 1}")
    lines += ["  reset:", f"    noise: {rounded(0.1 * np.median(usual_scales(model)))}"]
    if keyframe < 0:
        lines.append(f"    pose: {json.dumps(pose, ensure_ascii=False)}   # your robot's first pose, by joint")
    elif name := model.key(keyframe).name:
        lines.append(f"    keyframe: {quoted(name)}")
    lines += _actions(model, root) + (walking(model, data, root) if floats else reaching(model, data, root))
    learning = {"gamma": 0.97, "steps": "2e6"} if floats else {"gamma": 0.95, "steps": "500_000"}
    return "\n".join(lines) + "\n" + _LEARNING.format(**learning)


def _actions(model: mujoco.MjModel, root: int) -> list[str]:
    motors = is_plain(model) & ~is_servo(model)
    if not motors.any():
        return []
    limits, guess = (
        np.abs(own_limits(model)[motors]).max(1),
        model.body_subtreemass[root] * 9.81 * model.stat.extent / 4,
    )
    values = {"limit": np.where(np.isinf(limits), guess, limits)}
    inertia, step = model.dof_M0[model.jnt_dofadr[joints_of_actuators(model)[motors]]], model.opt.timestep
    # The largest action asks for half the limit. More of either gain than its bound would be unstable.
    values["kp"] = np.minimum(values["limit"] / (2 * usual_scales(model)[motors]), inertia / (2 * step) ** 2)
    is_implicit = model.opt.integrator >= int(mujoco.mjtIntegrator.mjINT_IMPLICIT)
    values["kd"] = np.minimum(np.sqrt(values["kp"] * inertia), np.inf if is_implicit else inertia / (2 * step))
    names = [names[0] for names, chosen in zip(actuator_names(model), motors, strict=True) if chosen]
    lines = ["  actions:   # these are guesses: put in your robot's own", "    type: position"]
    for key in ("kp", "kd", *["limit"] * bool(np.isinf(limits).any())):
        alike: dict[float, list[str]] = {}
        for name, value in zip(names, values[key], strict=True):
            alike.setdefault(rounded(value, 1 if key == "kd" else 2), []).append(re.escape(name))
        if len(alike) == 1 and motors.all():
            lines.append(f"    {key}: {next(iter(alike)):g}")
            continue
        groups = [(group[n : n + 4], value) for value, group in alike.items() for n in range(0, len(group), 4)]
        lines += [f"    {key}:", *(f"      {quoted('|'.join(group))}: {value:g}" for group, value in groups)]
    return lines
