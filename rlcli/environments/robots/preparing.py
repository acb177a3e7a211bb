"""What a recipe adds to a model before anything is declared on it: a floor, a floating base, and a first pose."""

from itertools import product
from pathlib import Path

import mujoco
import numpy as np

from rlcli.environments.robots import model_files
from rlcli.environments.robots.drive import per_name
from rlcli.environments.robots.parts import along_one_axis, joint_names
from rlcli.errors import SettingError, listing
from rlcli.recipe.robot import Declared, Reset

_FREE = mujoco.mjtJoint.mjJNT_FREE


def prepare(spec: mujoco.MjSpec, path: Path, settings: Declared) -> tuple[mujoco.MjModel, int, np.ndarray]:
    """Edits `spec`. Gives its compiled form, the first keyframe's number or -1, and the first pose."""
    if settings.floating:
        _set_free(spec)
    if settings.floor:
        _add_floor(spec)
    if (settings.floor or model_files.is_urdf(path)) and not spec.lights:
        spec.worldbody.add_light(pos=[0, 0, 3], dir=[0.2, 0.2, -1], type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL)
    for key, value in settings.solver or ():
        kinds = {"integrator": (mujoco.mjtIntegrator, "mjINT_"), "cone": (mujoco.mjtCone, "mjCONE_")}.get(key)
        if value is not None:
            setattr(spec.option, key, getattr(kinds[0], kinds[1] + value.upper()) if kinds else value)
    model, reset = _with_actuators(spec, path), settings.reset or Reset()
    keyframe = _first_keyframe(model, reset.keyframe)
    data = posed(model, keyframe, model.key_qpos[keyframe] if keyframe >= 0 else model.qpos0)
    _take_pose(model, data, reset, is_raised=bool(settings.floating or reset.pose), has_keyframe=keyframe >= 0)
    if model_files.is_urdf(path):
        _exclude_overlaps(spec, model, data)
    return model_files.compile_model(spec, path), keyframe, data.qpos.copy()


def posed(model: mujoco.MjModel, keyframe: int, pose: np.ndarray) -> mujoco.MjData:
    mujoco.mj_resetDataKeyframe(model, data := mujoco.MjData(model), keyframe)
    data.qpos[:] = pose
    mujoco.mj_forward(model, data)
    return data


def lowest_points(model: mujoco.MjModel, data: mujoco.MjData) -> np.ndarray:
    """The height of the bottom of each geom's bounding box. Infinite for one that is fixed, or never collides."""
    upward, (centres, sizes) = data.geom_xmat[:, 6:], np.split(model.geom_aabb, 2, axis=1)
    heights = data.geom_xpos[:, 2] + (upward * centres - np.abs(upward) * sizes).sum(1)
    heights = np.maximum(heights, data.geom_xpos[:, 2] - model.geom_rbound)
    counts = (model.geom_contype | model.geom_conaffinity).astype(bool) & (model.body_weldid[model.geom_bodyid] > 0)
    return np.where(counts, heights, np.inf)


def _set_free(spec: mujoco.MjSpec) -> None:
    root = spec.worldbody.first_body()
    if root is None or root.joints or spec.keys:
        raise SettingError("floating", "is for a model whose first body has no joint, and that has no keyframe.")
    root.add_freejoint(name="floating_base")


def _add_floor(spec: mujoco.MjSpec) -> None:
    if any(geom.type == mujoco.mjtGeom.mjGEOM_PLANE for geom in spec.worldbody.geoms):
        raise SettingError("floor", "the model has one already. Leave this out.")
    texture = spec.add_texture(name="rlcli floor", type=mujoco.mjtTexture.mjTEXTURE_2D, width=64, height=64)
    texture.builtin, texture.rgb1, texture.rgb2 = mujoco.mjtBuiltin.mjBUILTIN_CHECKER, [0.6] * 3, [0.45] * 3
    material = spec.add_material(name="rlcli floor", texuniform=True, texrepeat=[2, 2], rgba=[1] * 4)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = texture.name
    # It takes the model's defaults for geoms, which may collide with nothing, or without friction.
    floor = spec.worldbody.add_geom(name="floor", type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 0.05], group=0)
    floor.material, floor.contype, floor.conaffinity, floor.condim = material.name, 2**31 - 1, 2**31 - 1, 3
    floor.rgba, floor.pos, floor.meshname = [0.5, 0.5, 0.5, 1], [0, 0, 0], ""


def _with_actuators(spec: mujoco.MjSpec, path: Path) -> mujoco.MjModel:
    """A model that has none, as a URDF, gets a motor on each hinge and slide."""
    model = model_files.compile_model(spec, path)
    if model.nu != len(model.actuator_gaintype):
        raise SettingError("model", f"{path.name} has an actuator with several controls, which a recipe cannot drive.")
    if model.nu:
        return model
    for name in filter(None, (model.joint(joint).name for joint in along_one_axis(model))):
        spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    if not spec.actuators:
        raise SettingError("model", f"{path.name} has no actuator, and no named hinge or slide to drive.")
    return model_files.compile_model(spec, path)


def _first_keyframe(model: mujoco.MjModel, wanted: str | None) -> int:
    names = [model.key(number).name for number in range(model.nkey)]
    if wanted is not None and wanted not in names:
        raise SettingError("reset.keyframe", f"no keyframe is called {wanted}.{listing(wanted, names)}")
    return names.index(name) if (name := wanted or "home") in names else min(0, model.nkey - 1)


def _take_pose(model: mujoco.MjModel, data: mujoco.MjData, reset: Reset, is_raised: bool, has_keyframe: bool) -> None:
    joints, names = along_one_axis(model), joint_names(model)
    given = per_name(reset.pose, [names[joint] for joint in joints], "hinge or slide", "reset.pose")
    for joint, position in zip(joints, given, strict=True):
        place, (low, high) = model.jnt_qposadr[joint], model.jnt_range[joint]
        is_free = not model.jnt_limited[joint]
        if not np.isnan(position):
            if not (is_free or low <= position <= high):
                message = f"{names[joint][0]} ranges from {low:.3g} to {high:.3g}, in radians or metres."
                raise SettingError("reset.pose", message)
            data.qpos[place] = position
        elif not (
            has_keyframe or is_free or low - 0.01 * (high - low) <= data.qpos[place] <= high + 0.01 * (high - low)
        ):
            data.qpos[place], is_raised = (low + high) / 2, True
    bases = np.flatnonzero((model.jnt_type == _FREE) & (model.body_rootid[model.jnt_bodyid] == robots_root(model)))
    if reset.height is not None and not len(bases):
        raise SettingError("reset.height", "is for a robot with a floating base.")
    mujoco.mj_forward(model, data)
    lowest = lowest_points(model, data)[model.body_rootid[model.geom_bodyid] == robots_root(model)].min(initial=np.inf)
    for height in model.jnt_qposadr[bases] + 2:
        if reset.height is not None:
            data.qpos[height] = reset.height
        elif is_raised and lowest < np.inf:
            data.qpos[height] -= lowest
    mujoco.mj_forward(model, data)


def robots_root(model: mujoco.MjModel) -> int:
    """The base of the tree that the first actuator on a joint drives."""
    joints = model.actuator_trnid[model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT, 0]
    return int(model.body_rootid[model.jnt_bodyid[joints[0]] if len(joints) else min(1, model.nbody - 1)])


def _exclude_overlaps(spec: mujoco.MjSpec, model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """A URDF cannot say which links are meant to overlap. MuJoCo would jam those that do, and a fixed base's child."""
    pairs = {tuple(sorted(bodies)) for bodies in model.geom_bodyid[data.contact.geom].tolist() if all(bodies)}
    fixed, welded_to = np.flatnonzero(model.body_weldid == 0)[1:], model.body_weldid
    first = np.flatnonzero((welded_to > 0) & (welded_to[model.body_parentid[welded_to]] == 0))
    for one, other in sorted(pairs | set(product(fixed.tolist(), first.tolist()))):
        spec.add_exclude(bodyname1=model.body(one).name, bodyname2=model.body(other).name)
