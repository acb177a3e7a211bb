"""The names that a declared task's expressions read, for several copies at once, along the last axis."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rlcli.errors import RunError
from rlcli.recipe.expressions import Values, compute_entries

if TYPE_CHECKING:
    from rlcli.environments.robots.env import RobotEnv
    from rlcli.environments.robots.robot import Robot

_OWN_NAMES = (
    *("joint_positions", "joint_velocities", "default_positions", "lower_limits", "upper_limits", "torque"),
    *("qpos", "qvel", "action", "last_action", "time", "terminated", "pi"),
)


class Memory:
    """Where each thing that a copy keeps between steps lies in its one row of numbers."""

    def __init__(self, robot: "Robot") -> None:
        self.size = 0
        self.steps, self.action = self._take(1).start, self._take(len(robot.actuators))
        self.commands = {name: self._take(sampler.size) for name, sampler in robot.commands.items()}
        readings = robot.readings.items()
        self.air_times = {key: self._take(1).start for key, (function, _) in readings if function == "air_time"}
        self.terms = self._take(len(robot.settings.rewards or {}))

    def _take(self, count: int) -> slice:
        self.size += count
        return slice(self.size - count, self.size)


def is_taken(name: str) -> bool:
    return name in _OWN_NAMES


def gathered(copies: Sequence["RobotEnv"]) -> list[np.ndarray]:
    """qpos, qvel, qfrc_actuator, sensordata and the memory, each with a column for each copy."""
    return [np.array(arrays).T for arrays in zip(*(copy.arrays for copy in copies), strict=True)]


def variables(robot: "Robot", memory: Memory, arrays: list[np.ndarray]) -> dict[str, Any]:
    """Commands are views of the memory, and so follow it."""
    qpos, qvel, forces, sensed, kept = arrays
    values = {
        "joint_positions": qpos[robot.positions],
        "joint_velocities": qvel[robot.velocities],
        "default_positions": robot.home[robot.positions, None],
        "lower_limits": robot.ranges[robot.joints, :1],
        "upper_limits": robot.ranges[robot.joints, 1:],
        "torque": forces[robot.velocities],
        "qpos": qpos,
        "qvel": qvel,
        "last_action": kept[memory.action],
        "time": kept[memory.steps] * robot.dt,
    }
    for name, place in memory.commands.items():
        values[name] = kept[place] if place.stop - place.start > 1 else kept[place.start]
    for key, (function, at) in robot.readings.items():
        if function == "air_time":
            values[key] = kept[memory.air_times[key]].copy()
        elif function == "contact_force":
            # MuJoCo gives the force that the part exerts.
            values[key] = -sensed[at]
        else:
            values[key] = np.minimum(sensed[at], 1) if function == "contact" else sensed[at]
    return values


def stacked(expressions: Sequence[str], values: Values, sizes: Sequence[int], count: int) -> np.ndarray:
    """The expressions' entries one after another, with a column for each copy."""
    rows, start = np.empty((sum(sizes), count)), 0
    for text, size in zip(expressions, sizes, strict=True):
        rows[start : (start := start + size)] = compute_entries(text, values)
    if not (sound := np.abs(rows) < np.finfo(np.float32).max).all():
        row, column = np.argwhere(~sound)[0]
        text = expressions[np.searchsorted(np.cumsum(sizes), row, "right")]
        raise RunError(f"The expression `{text}` gave {rows[row, column]}. Keep it finite, as with clip or max.")
    return rows
