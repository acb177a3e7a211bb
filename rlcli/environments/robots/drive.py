"""Turns a model's actuators into the servos or motors that a recipe asks for, so that MuJoCo runs them at its rate."""

from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from rlcli.environments.randomization.parameter import matching
from rlcli.environments.robots.parts import Names, actuator_names, is_servo, joint_names, joints_of_actuators
from rlcli.errors import SettingError
from rlcli.recipe.robot import Actions

_USUAL_SCALE, _HINGE = 0.5, int(mujoco.mjtJoint.mjJNT_HINGE)


@dataclass(frozen=True)
class Actuator:
    """An action asks for `offset + scale * action`: a joint's position, its torque, or the actuator's own control."""

    name: str
    joint: str | None
    sets: str
    offset: float
    scale: float
    kp: float | None = None
    kd: float | None = None
    limit: float | None = None
    # What is asked for is first clipped to this.
    range: list[float] | None = None


def per_name(setting: float | dict[str, float] | None, names: Names, noun: str, key: str) -> np.ndarray:
    """NaN where the setting does not say."""
    values = np.full(len(names), np.nan)
    for pattern, value in setting.items() if isinstance(setting, dict) else ():
        values[matching(pattern, names, noun, key)] = value
    return values if setting is None or isinstance(setting, dict) else np.full(len(names), setting)


def is_plain(model: mujoco.MjModel) -> np.ndarray:
    """For each actuator, whether it is just a motor or a position servo on one joint."""
    direct = model.actuator_dyntype == mujoco.mjtDyn.mjDYN_NONE
    direct &= (model.actuator_gaintype == mujoco.mjtGain.mjGAIN_FIXED) & (joints_of_actuators(model) >= 0)
    return direct & (is_servo(model) | (model.actuator_biastype == mujoco.mjtBias.mjBIAS_NONE))


def own_limits(model: mujoco.MjModel) -> np.ndarray:
    """The largest torque that each plain actuator can put on its joint. Infinite where the model does not say."""
    joints, gear = joints_of_actuators(model), np.abs(model.actuator_gear[:, 0])
    bounds = (
        (model.actuator_forcelimited, model.actuator_forcerange, gear),
        (model.actuator_ctrllimited & ~is_servo(model), model.actuator_ctrlrange, gear * model.actuator_gainprm[:, 0]),
        (model.jnt_actfrclimited[joints], model.jnt_actfrcrange[joints], 1),
    )
    return np.min([np.where(holds, np.abs(ends.T * factor).max(0), np.inf) for holds, ends, factor in bounds], 0)


def usual_scales(model: mujoco.MjModel) -> np.ndarray:
    """For each actuator: half a radian or metre, or its joint's whole range if that is less."""
    joints = joints_of_actuators(model)
    room = np.where(model.jnt_limited[joints] & (joints >= 0), np.ptp(model.jnt_range[joints], axis=1), np.inf)
    return np.minimum(room, _USUAL_SCALE)


def drive(spec: mujoco.MjSpec, model: mujoco.MjModel, settings: Actions, home: np.ndarray) -> list[Actuator]:
    """Edits `spec`, of which `model` is the compiled form. `home` is the first pose."""
    names, plain, servo = actuator_names(model), is_plain(model), is_servo(model)
    given = {
        key: per_name(getattr(settings, key), names, "actuator", f"actions.{key}")
        for key in ("kp", "kd", "scale", "limit")
    }
    kind = settings.type or ("position" if settings.kp is not None or (servo & plain).any() else "torque")
    for key, numbers in given.items():
        unused = key in ("kp", "kd") and kind == "torque"
        if not np.isnan(numbers).all() and (unused or (key != "scale" and np.isnan(numbers[plain]).all())):
            cause = "under `type: torque`" if unused else "on actuators other than plain motors and servos"
            raise SettingError(f"actions.{key}", f"has no effect {cause}. Leave it out.")
    gear, bias, joints = model.actuator_gear[:, 0], model.actuator_biasprm, joints_of_actuators(model)
    usual = {
        "kp": np.where(servo, -bias[:, 1] * gear**2, np.nan),
        "kd": np.where(servo, -bias[:, 2] * gear**2, np.nan),
        "scale": usual_scales(model) if kind == "position" else np.full(len(names), np.nan),
        "limit": own_limits(model),
    }
    found = []
    for number, element in enumerate(spec.actuators):
        joint = joint_names(model)[joints[number]][0] if joints[number] >= 0 else None
        values = {key: float(usual[key][number] if np.isnan(x[number]) else x[number]) for key, x in given.items()}
        if not plain[number]:
            found.append(_as_it_is(model, number, names[number][0], joint, given["scale"][number]))
            continue
        limit = values["limit"]
        if not (0 < limit < np.inf or (limit and kind == "position" and servo[number])):
            message = f"{names[number][0]} has no ctrlrange or forcerange in the model. Give its largest torque."
            raise SettingError("actions.limit", message)
        rest = {"name": names[number][0], "joint": joint, "sets": kind, "limit": limit if limit < np.inf else None}
        if kind == "torque":
            found.append(Actuator(**rest, offset=0.0, scale=limit if np.isnan(values["scale"]) else values["scale"]))  # type: ignore[arg-type]
        else:
            for key in ("kp", "kd"):
                if np.isnan(values[key]) or not values["kp"]:
                    raise SettingError(f"actions.{key}", f"position control needs one for {names[number][0]}, a motor.")
            if values["scale"] > 2 * np.pi and model.jnt_type[joints[number]] == _HINGE:
                raise SettingError("actions.scale", f"is over a whole turn of {joint}. Give it in radians.")
            gains = {key: values[key] + 0 for key in ("kp", "kd", "scale")}
            offset = float(home[model.jnt_qposadr[joints[number]]])
            found.append(Actuator(**rest, **gains, offset=offset, range=_targets(model, number)))  # type: ignore[arg-type]
        _rebuild(element, found[-1], gear[number])
    return found


def _targets(model: mujoco.MjModel, number: int) -> list[float] | None:
    """The positions that a model's own servo accepts."""
    if not (is_servo(model)[number] and model.actuator_ctrllimited[number]):
        return None
    factor = model.actuator_gainprm[number, 0] / -model.actuator_biasprm[number, 1] / model.actuator_gear[number, 0]
    return sorted((model.actuator_ctrlrange[number] * factor).tolist())


def _as_it_is(model: mujoco.MjModel, number: int, name: str, joint: str | None, scale: float) -> Actuator:
    low, high = model.actuator_ctrlrange[number].tolist()
    if np.isnan(scale) and low == high:
        raise SettingError("actions.scale", f"{name} has no ctrlrange in the model. Give its largest control.")
    return Actuator(name, joint, "control", (low + high) / 2, (high - low) / 2 if np.isnan(scale) else float(scale))


def _rebuild(element: Any, actuator: Actuator, gear: float) -> None:
    # A gear's share of the damping and the inertia goes with its square.
    element.damping, element.armature = element.damping * gear**2, element.armature * gear**2
    element.gear, element.inheritrange = [1, 0, 0, 0, 0, 0], 0
    element.gainprm[0], element.biasprm[:3] = actuator.kp or 1, [0, -(actuator.kp or 0), -(actuator.kd or 0)]
    element.biastype = mujoco.mjtBias.mjBIAS_AFFINE if actuator.kp else mujoco.mjtBias.mjBIAS_NONE
    element.ctrllimited, element.ctrlrange = bool(actuator.range), actuator.range or [0, 0]
    element.forcelimited, element.forcerange = bool(actuator.limit), [-(actuator.limit or 0), actuator.limit or 0]
