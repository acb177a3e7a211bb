"""The parts of a MuJoCo model, and the names that each answers to, its own first."""

from collections import Counter

import mujoco
import numpy as np

Names = list[tuple[str, ...]]
_ALONG_ONE_AXIS = [int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)]


def body_names(model: mujoco.MjModel) -> Names:
    return [(model.body(number).name or f"body[{number}]",) for number in range(model.nbody)]


def joint_names(model: mujoco.MjModel) -> Names:
    return [(model.joint(number).name or f"joint[{number}]",) for number in range(model.njnt)]


def geom_names(model: mujoco.MjModel) -> Names:
    """Most have no name, so a geom also answers to its body's."""
    bodies, counts, names = body_names(model), Counter[int](), Names()
    for number, body in enumerate(model.geom_bodyid.tolist()):
        names.append((model.geom(number).name or f"{bodies[body][0]}[{counts[body]}]", *bodies[body]))
        counts[body] += 1
    return names


def actuator_names(model: mujoco.MjModel) -> Names:
    """An actuator also answers to its joint's name."""
    joints, names = joint_names(model), Names()
    for number, joint in enumerate(joints_of_actuators(model)):
        own = (model.actuator(number).name, *(joints[joint] if joint >= 0 else ()))
        names.append(tuple(filter(None, own)) or (f"actuator[{number}]",))
    return names


def along_one_axis(model: mujoco.MjModel) -> np.ndarray:
    return np.flatnonzero(np.isin(model.jnt_type, _ALONG_ONE_AXIS))


def joints_of_actuators(model: mujoco.MjModel) -> np.ndarray:
    """The hinge or slide that each drives, or -1."""
    targets = model.actuator_trnid[:, 0]
    on_joint = (model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT) & np.isin(targets, along_one_axis(model))
    return np.where(on_joint, targets, -1)


def driven_joints(model: mujoco.MjModel) -> np.ndarray:
    """In the order of the actuators."""
    return np.array([joint for joint in dict.fromkeys(joints_of_actuators(model).tolist()) if joint >= 0], int)


def is_servo(model: mujoco.MjModel) -> np.ndarray:
    """For each actuator, whether it pulls towards a position."""
    return (model.actuator_biastype == mujoco.mjtBias.mjBIAS_AFFINE) & (model.actuator_biasprm[:, 1] < 0)


def colliding_geoms(model: mujoco.MjModel) -> set[int]:
    return {*(model.geom_contype | model.geom_conaffinity).nonzero()[0], *model.pair_geom1, *model.pair_geom2}
