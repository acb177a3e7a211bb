"""A declared task, compiled once for all its copies."""

import math
import re
from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from rlcli.environments.robots import model_files
from rlcli.environments.robots.drive import drive, per_name
from rlcli.environments.robots.lightening import without_drawn_meshes
from rlcli.environments.robots.parts import along_one_axis, driven_joints, joint_names
from rlcli.environments.robots.preparing import prepare
from rlcli.environments.robots.sensors import Sensors
from rlcli.errors import SettingError, SettingErrors
from rlcli.recipe.draws import Sampler
from rlcli.recipe.environment import Environment
from rlcli.recipe.expressions import reading_key, readings_in
from rlcli.recipe.robot import Actions, Declared, Reset

USUAL_CONTROL_HZ = 50
_MOST_SUBSTEPS = 10_000


def load_robot(settings: Environment) -> "Robot":
    path = model_files.find_model(str(settings.model))
    versions = tuple((file, file.stat().st_mtime_ns, file.stat().st_size) for file in model_files.files_of(path))
    return _compiled(path, versions, settings.model_dump_json(include=set(Declared.model_fields)))


@lru_cache(4)
def _compiled(path: Path, _: Any, settings: str) -> "Robot":
    return Robot(path, Declared.model_validate_json(settings))


class Robot:
    def __init__(self, path: Path, settings: Declared) -> None:
        self.settings, self.spec, reset = settings, model_files.open_model(path), settings.reset or Reset()
        self.dt = 1 / (settings.control_hz or USUAL_CONTROL_HZ)
        substeps = self.dt / (settings.timestep or self.spec.option.timestep)
        if not 0 < substeps <= _MOST_SUBSTEPS:
            raise SettingError("control_hz", f"needs over {_MOST_SUBSTEPS:,} steps of the physics for each action.")
        self.substeps = max(math.ceil(substeps - 1e-9), 1)
        self.spec.option.timestep = self.dt / self.substeps
        bare, self.keyframe, self.home = prepare(self.spec, path, settings)
        self.actuators = drive(self.spec, bare, settings.actions or Actions(), self.home)
        self.offsets, self.scales = (np.array([getattr(a, key) for a in self.actuators]) for key in ("offset", "scale"))
        sensors = self._add_sensors(Sensors(self.spec, bare))
        marked = [name for name, command in (settings.commands or {}).items() if command.marker]
        for name in marked:
            _add_marker(self.spec, name, bare.stat.extent)
        self.model = model = model_files.compile_model(self.spec, path)
        self.markers = {name: model.site(f"rlcli marker {name}").id for name in marked}

        # For each reading, its function and its place in `sensordata`. One number has an index, and not a slice.
        self.readings: dict[str, tuple[str, int | slice]] = {}
        for (function, name), sensor in sensors.items():
            start, size = int(model.sensor(sensor).adr[0]), int(model.sensor(sensor).dim[0])
            self.readings[reading_key(function, name)] = function, start if size == 1 else slice(start, start + size)
        self.joints = driven_joints(model)
        self.positions, self.velocities = model.jnt_qposadr[self.joints], model.jnt_dofadr[self.joints]
        self.ranges = np.where(model.jnt_limited[:, None], model.jnt_range, [-np.inf, np.inf])
        lower, upper = self.ranges[self.joints].T[..., None]
        self.constants = {
            "default_positions": self.home[self.positions, None],
            "lower_limits": lower,
            "upper_limits": upper,
        }
        self.shaken = along_one_axis(model)
        names = joint_names(model)
        noise = per_name(reset.noise, [names[joint] for joint in self.shaken], "hinge or slide", "reset.noise")
        self.noise = np.nan_to_num(noise)
        noise = per_name(reset.velocity_noise, names, "joint", "reset.velocity_noise")
        self.velocity_noise = np.nan_to_num(noise)[model.dof_jntid]
        self.commands = {name: Sampler(command) for name, command in (settings.commands or {}).items()}
        self.intervals = {
            name: max(round(command.every / self.dt), 1)
            for name, command in (settings.commands or {}).items()
            if command.every
        }

    @cached_property
    def unseen_model(self) -> mujoco.MjModel:
        return without_drawn_meshes(self.spec, self.model)

    def expressions(self) -> Iterator[tuple[str, str]]:
        """Each with its key in `environment`."""
        settings = self.settings
        yield from ((f"observations.{index}", text) for index, text in enumerate(settings.observations or ()))
        yield from ((f"rewards.{name}", term.expression) for name, term in (settings.rewards or {}).items())
        yield from ((key, text) for key in ("terminate", "success") if (text := getattr(settings, key)))

    def _add_sensors(self, sensors: Sensors) -> dict[tuple[str, str], str]:
        found, errors = {}, []
        for key, text in self.expressions():
            for reading in readings_in(text):
                try:
                    found[reading] = sensors.add(*reading)
                except LookupError as unknown:
                    errors.append(SettingError(key, str(unknown)))
        if errors:
            raise SettingErrors(errors)
        return found

    def description(self, sizes: list[int]) -> dict[str, Any]:
        """What a robot's own software needs in order to run the policy. `sizes` are those of the observations."""
        starts = np.cumsum([0, *sizes]).tolist()
        observed = zip(self.settings.observations or (), starts, sizes, strict=False)
        names = joint_names(self.model)
        return {
            "joints": [names[joint][0] for joint in self.joints],
            "default_positions": self.home[self.positions].tolist(),
            "keyframe": self.model.key(self.keyframe).name if self.keyframe >= 0 else None,
            "first_pose": self.home.tolist(),
            "timestep": self.model.opt.timestep,
            "observations": [{"expression": text, "start": start, "size": size} for text, start, size in observed],
            "commands": {
                name: {"low": sampler.low.tolist(), "high": sampler.high.tolist()}
                for name, sampler in self.commands.items()
            },
            "actions": [asdict(actuator) for actuator in self.actuators],
        }


def _add_marker(spec: mujoco.MjSpec, command: str, extent: float) -> None:
    # Away from the origin, or MuJoCo would take it to be there for good.
    site = spec.worldbody.add_site(name=f"rlcli marker {command}", pos=[0, 0, extent / 2], group=0, material="")
    site.type, site.size, site.rgba = mujoco.mjtGeom.mjGEOM_SPHERE, [extent / 50] * 3, [0.1, 0.9, 0.2, 0.8]


def term_name(expression: str) -> str:
    """What `randomization` calls an observation: the first name in it."""
    return next(iter(re.findall(r"[A-Za-z_]\w*", expression)), "constant")
