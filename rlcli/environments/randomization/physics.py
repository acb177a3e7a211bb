"""Changes a MuJoCo model in place, as compiling it with the new values would have."""

from functools import cached_property, partial
from typing import Any

import mujoco
import numpy as np

from rlcli.environments.randomization.friction import friction
from rlcli.environments.randomization.parameter import Parameter, Rows
from rlcli.environments.randomization.resizing import Resizer
from rlcli.environments.robots.parts import actuator_names, body_names, driven_joints, geom_names, is_servo, joint_names
from rlcli.errors import RunError, SettingError

# Beyond this many of its own periods, no task's physics holds. Such a value is in milliseconds.
_LONGEST_PERIODS = 10
_PRIMITIVE_SIZES = {"SPHERE": 1, "CAPSULE": 2, "CYLINDER": 2, "ELLIPSOID": 3, "BOX": 3}


class Physics:
    def __init__(self, simulation: Any) -> None:
        self.simulation, self.model = simulation, (model := simulation.model)
        self.bodies = np.flatnonzero((model.body_weldid > 0) & (model.body_mass > 0))
        # What the bodies have before their own entries, which new sizes change.
        self.mass, self.com = model.body_mass[self.bodies, None], model.body_ipos[self.bodies]
        self.inertia, self.boxes = model.body_inertia[self.bodies], dict[int, np.ndarray]()
        self.stale = False

    @cached_property
    def _scratch(self) -> mujoco.MjData:
        return mujoco.MjData(self.model)

    def settle(self) -> None:
        """Computes the constants that follow from the masses, such as those that scale contacts."""
        if self.stale:
            stat, self.stale = self.model.stat, False
            # A model may state these, and they frame the picture.
            framing = stat.extent, stat.meansize, stat.center.copy()
            mujoco.mj_setConst(self.model, self._scratch)
            stat.extent, stat.meansize, stat.center = framing

    def _of_bodies(self, nominal: np.ndarray, write: Any, **rules: Any) -> Parameter:
        names = body_names(self.model)
        return Parameter("moving body with a mass", [names[n] for n in self.bodies], nominal, write, **rules)

    def body_mass(self) -> Parameter:
        def write(values: np.ndarray) -> None:
            if values.min() <= 0:
                raise RunError("A body's drawn size and mass left it with no mass. Narrow their ranges.")
            self.model.body_mass[self.bodies] = values[:, 0]
            self.model.body_inertia[self.bodies] = self.inertia * (values / self.mass)
            self.stale = True

        return self._of_bodies(self.mass, write, positive=True, group="bodies")

    def body_com(self) -> Parameter:
        model, turned, inverse = self.model, np.zeros(3), np.zeros(4)

        def prepare(rows: Rows, _: np.ndarray) -> None:
            for row, body in zip(rows.tolist(), self.bodies[rows], strict=True):
                if _is_simple(model, body):
                    raise SettingError("names", _too_simple(model, body))
                self.boxes[row] = self._boxes_of(body).copy()
            self._forget_shared_frames(self.bodies[rows])

        def write(values: np.ndarray) -> None:
            model.body_ipos[self.bodies] = values
            # The boxes that bound a body's geoms are measured from its centre of mass.
            for row, boxes in self.boxes.items():
                mujoco.mju_negQuat(inverse, model.body_iquat[self.bodies[row]])
                mujoco.mju_rotVecQuat(turned, values[row] - self.com[row], inverse)
                self._boxes_of(self.bodies[row])[:] = boxes - turned
            self.stale = True

        return self._of_bodies(self.com, write, group="bodies", prepare=prepare)

    def _boxes_of(self, body: int) -> np.ndarray:
        first = max(self.model.body_bvhadr[body], 0)
        return self.model.bvh_aabb[first : first + self.model.body_bvhnum[body], :3]

    def _forget_shared_frames(self, bodies: np.ndarray) -> None:
        """MuJoCo notes which frames coincide with a body's inertia, and would move them with it."""
        model = self.model
        model.body_sameframe[bodies] = 0
        model.geom_sameframe[np.isin(model.geom_bodyid, bodies)] = 0
        model.site_sameframe[np.isin(model.site_bodyid, bodies)] = 0

    def geom_size(self) -> Parameter:
        model, names, resizer = self.model, geom_names(self.model), Resizer(self.simulation)
        counts = [
            _PRIMITIVE_SIZES.get(mujoco.mjtGeom(kind).name.removeprefix("mjGEOM_"), 0) for kind in model.geom_type
        ]
        geoms = np.flatnonzero(counts)
        used = np.arange(3) < np.array(counts)[geoms, None]
        nominal = model.geom_size[geoms] * used

        def prepare(rows: Rows, _: np.ndarray) -> None:
            resizer.take(geoms[rows])
            uneven = model.geom_size.copy()
            uneven[geoms[rows]] *= 1 + np.arange(1, 3 * len(rows) + 1).reshape(-1, 3) / (30 * len(rows))
            for body in np.flatnonzero(resizer.compiled(uneven).body_simple != model.body_simple).tolist():
                if _is_simple(model, body):
                    raise SettingError("names", _too_simple(model, body))
            self._forget_shared_frames(model.geom_bodyid[geoms[rows]])

        def write(values: np.ndarray) -> None:
            sizes = model.geom_size.copy()
            sizes[geoms] = values * used
            resizer.resize(sizes)
            self.mass[:, 0], self.com[:] = model.body_mass[self.bodies], model.body_ipos[self.bodies]
            self.inertia[:], self.stale = model.body_inertia[self.bodies], True
            self.boxes = {row: self._boxes_of(self.bodies[row]).copy() for row in self.boxes}

        moving, elements = np.flatnonzero(model.body_weldid[model.geom_bodyid[geoms]]), [names[n] for n in geoms]
        noun = "geom of a primitive shape"
        return Parameter(noun, elements, nominal, write, moving, positive=used, group="bodies", prepare=prepare)

    def friction(self) -> Parameter:
        return friction(self.model)

    def _of_joints(self, field: str, settles: bool = False) -> Parameter:
        model, array = self.model, getattr(self.model, field)
        by_dof = field.startswith("dof_")
        owners = model.dof_jntid if by_dof else np.arange(model.njnt)
        nominal = array[model.jnt_dofadr] if by_dof else array.copy()

        def write(values: np.ndarray) -> None:
            array[:] = values[owners, 0]
            self.stale |= settles

        # The joints that hold a robot to the world are none of its own: damping there would be drag.
        own = model.body_parentid[model.jnt_bodyid] > 0
        own[driven_joints(model)] = True
        return Parameter("joint", joint_names(model), nominal, write, np.flatnonzero(own), least=0)

    def joint_damping(self) -> Parameter:
        return self._of_joints("dof_damping")

    def joint_stiffness(self) -> Parameter:
        return self._of_joints("jnt_stiffness")

    def joint_armature(self) -> Parameter:
        return self._of_joints("dof_armature", settles=True)

    def joint_friction(self) -> Parameter:
        return self._of_joints("dof_frictionloss")

    @cached_property
    def _actuators(self) -> "_Actuators":
        return _Actuators(self.model)

    def actuator_strength(self) -> Parameter:
        return self._actuators.parameter("strength", "motor or servo", self._actuators.linear)

    def actuator_kp(self) -> Parameter:
        return self._actuators.parameter("kp", "position servo", is_servo(self.model))

    def actuator_kd(self) -> Parameter:
        return self._actuators.parameter("kd", "position servo", is_servo(self.model))

    def gravity(self) -> Parameter:
        gravity = self.model.opt.gravity
        return Parameter("gravity", [("gravity",)], np.array([gravity]), lambda values: np.copyto(gravity, values[0]))

    def control_period(self) -> Parameter:
        options, period = self.model.opt, getattr(self.simulation, "dt", self.model.opt.timestep)
        substeps = round(period / options.timestep)

        def write(values: np.ndarray) -> None:
            options.timestep = values.item() / substeps

        return Parameter(
            "control period",
            [("control_period",)],
            np.array([period]),
            write,
            positive=True,
            most=_LONGEST_PERIODS * period,
        )

    def push(self) -> Parameter:
        def write(values: np.ndarray) -> None:
            self.simulation.data.xfrc_applied[self.bodies, :3] = values

        return self._of_bodies(np.zeros((len(self.bodies), 3)), write, usual=np.array([0]))


class _Actuators:
    def __init__(self, model: mujoco.MjModel) -> None:
        self.model, self.names = model, actuator_names(model)
        self.gain, self.bias = model.actuator_gainprm[:, :3].copy(), model.actuator_biasprm[:, :3].copy()
        self.limits, self.joint_limits = model.actuator_forcerange.copy(), model.jnt_actfrcrange.copy()
        gains, biases = mujoco.mjtGain, mujoco.mjtBias
        self.linear = np.isin(model.actuator_gaintype, [int(gains.mjGAIN_FIXED), int(gains.mjGAIN_AFFINE)])
        self.linear &= np.isin(model.actuator_biastype, [int(biases.mjBIAS_NONE), int(biases.mjBIAS_AFFINE)])
        self.values = {"strength": np.ones(len(self.gain)), "kp": -self.bias[:, 1], "kd": -self.bias[:, 2]}

    def parameter(self, name: str, noun: str, chosen: np.ndarray) -> Parameter:
        elements = [self.names[n] for n in np.flatnonzero(chosen)]
        return Parameter(noun, elements, self.values[name][chosen], partial(self._write, name, chosen), least=0)

    def _write(self, name: str, chosen: np.ndarray, values: np.ndarray) -> None:
        self.values[name][chosen] = values[:, 0]
        model, (strength, kp, kd) = self.model, self.values.values()
        gain, bias = self.gain.copy(), np.stack([self.bias[:, 0], -kp, -kd], 1)
        # A servo's gain multiplies its target as well.
        gain[:, 0] *= np.divide(bias[:, 1], self.bias[:, 1], out=np.ones(len(kp)), where=self.bias[:, 1] != 0)
        model.actuator_gainprm[:, :3], model.actuator_biasprm[:, :3] = (
            gain * strength[:, None],
            bias * strength[:, None],
        )
        model.actuator_forcerange[:] = self.limits * strength[:, None]
        on_joint = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT
        joints = model.actuator_trnid[on_joint, 0]
        model.jnt_actfrcrange[joints] = self.joint_limits[joints] * strength[on_joint, None]


def _is_simple(model: mujoco.MjModel, body: int) -> bool:
    return bool(model.body_simple[body] and model.body_dofnum[body])


def _too_simple(model: mujoco.MjModel, body: int) -> str:
    name = body_names(model)[body][0]
    fix = 'Give that body simple="false", or leave it out of `names`.'
    return f"MuJoCo compiled {name} with its centre of mass fixed at its origin. {fix}"
