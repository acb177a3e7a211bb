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
    # The least and the greatest torque.
    limits: list[float] | None = None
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
    """The least and the greatest torque of each plain actuator on its joint. Infinite where the model does not say."""
    joints, gear = joints_of_actuators(model), model.actuator_gear[:, :1]
    bounds = (
        (model.actuator_forcelimited, model.actuator_forcerange * gear),
        (
            model.actuator_ctrllimited & ~is_servo(model),
            model.actuator_ctrlrange * gear * model.actuator_gainprm[:, :1],
        ),
        (model.jnt_actfrclimited[joints], model.jnt_actfrcrange[joints]),
    )
    ranges = np.array([np.where(holds[:, None], np.sort(ends), [-np.inf, np.inf]) for holds, ends in bounds])
    return np.stack([ranges[..., 0].max(0), ranges[..., 1].min(0)], 1)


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
    found = []
    for number, element in enumerate(spec.actuators):
        own = {key: float(numbers[number]) for key, numbers in given.items() if not np.isnan(numbers[number])}
        if not plain[number]:
            found.append(_as_it_is(model, number, own))
            continue
        found.append(_plain(model, number, kind, own, home))
        _rebuild(element, found[-1], model.actuator_gear[number, 0])
        if "limit" in own:
            spec.joint(element.target).actfrclimited = False
    return found


def _names(model: mujoco.MjModel, number: int) -> tuple[str, str | None]:
    """The actuator's, and its joint's."""
    joint = joints_of_actuators(model)[number]
    return actuator_names(model)[number][0], joint_names(model)[joint][0] if joint >= 0 else None


def _plain(model: mujoco.MjModel, number: int, kind: str, given: dict[str, float], home: np.ndarray) -> Actuator:
    (name, joint_name), joint, servo = (
        _names(model, number),
        joints_of_actuators(model)[number],
        is_servo(model)[number],
    )
    low, high = (-given["limit"], given["limit"]) if "limit" in given else own_limits(model)[number].tolist()
    limits = [low, high] if high < np.inf else None
    if low >= high or not (limits or (servo and kind == "position")):
        raise SettingError(
            "actions.limit", f"{name} has no ctrlrange or forcerange in the model. Give its largest torque."
        )
    if kind == "torque":
        offset, scale = (0.0, given["scale"]) if "scale" in given else ((low + high) / 2, (high - low) / 2)
        return Actuator(name, joint_name, kind, offset, scale, limits=limits)
    own = (0 - model.actuator_biasprm[number, 1:3] * model.actuator_gear[number, 0] ** 2).tolist() if servo else []
    values = dict(zip(("kp", "kd"), own, strict=False)) | {"scale": float(usual_scales(model)[number])} | given
    if not values.get("kp") or "kd" not in values:
        raise SettingError(
            f"actions.{'kd' if values.get('kp') else 'kp'}", f"position control needs one for {name}, a motor."
        )
    if values["scale"] > 2 * np.pi and model.jnt_type[joint] == _HINGE:
        raise SettingError("actions.scale", f"is over a whole turn of {joint_name}. Give it in radians.")
    offset = float(home[model.jnt_qposadr[joint]])
    return Actuator(
        name, joint_name, kind, offset, values["scale"], values["kp"], values["kd"], limits, _targets(model, number)
    )


def _targets(model: mujoco.MjModel, number: int) -> list[float] | None:
    """The positions that a model's own servo accepts."""
    if not (is_servo(model)[number] and model.actuator_ctrllimited[number]):
        return None
    factor = model.actuator_gainprm[number, 0] / -model.actuator_biasprm[number, 1] / model.actuator_gear[number, 0]
    return sorted((model.actuator_ctrlrange[number] * factor).tolist())


def _as_it_is(model: mujoco.MjModel, number: int, given: dict[str, float]) -> Actuator:
    (name, joint), (low, high) = _names(model, number), model.actuator_ctrlrange[number].tolist()
    if "scale" not in given and low == high:
        raise SettingError("actions.scale", f"{name} has no ctrlrange in the model. Give its largest control.")
    return Actuator(name, joint, "control", (low + high) / 2, given.get("scale", (high - low) / 2))


def _rebuild(element: Any, actuator: Actuator, gear: float) -> None:
    # A gear's share of the damping and the inertia goes with its square.
    element.damping, element.armature = element.damping * gear**2, element.armature * gear**2
    element.gear, element.inheritrange = [1, 0, 0, 0, 0, 0], 0
    element.gainprm[0], element.biasprm[:3] = actuator.kp or 1, [0, -(actuator.kp or 0), -(actuator.kd or 0)]
    element.biastype = mujoco.mjtBias.mjBIAS_AFFINE if actuator.kp else mujoco.mjtBias.mjBIAS_NONE
    element.ctrllimited, element.ctrlrange = bool(actuator.range), actuator.range or [0, 0]
    element.forcelimited, element.forcerange = bool(actuator.limits), actuator.limits or [0, 0]
