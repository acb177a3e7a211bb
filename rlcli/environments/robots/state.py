"""The names that a declared task's expressions read, for several copies at once, along the last axis."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rlcli.errors import RunError
from rlcli.recipe.expressions import Values, program

if TYPE_CHECKING:
    from rlcli.environments.robots.env import RobotEnv
    from rlcli.environments.robots.robot import Robot

_OWN_NAMES = (
    *("joint_positions", "joint_velocities", "default_positions", "lower_limits", "upper_limits", "torque"),
    *("qpos", "qvel", "action", "last_action", "time", "terminated", "pi"),
)
_LARGEST = float(np.finfo(np.float32).max)


class Memory:
    """Where each thing that a copy keeps between steps lies in its one row of numbers."""

    def __init__(self, robot: "Robot") -> None:
        self.size = 0
        self.steps, self.action = self._take(1).start, self._take(len(robot.actuators))
        self.commands = {name: self._take(sampler.size) for name, sampler in robot.commands.items()}
        timed = {key: at for key, (function, at) in robot.readings.items() if function == "air_time"}
        # With the sensor of each one's contacts.
        self.air_times, self.timed, self.touches = self._take(len(timed)), list(timed), np.array([*timed.values()], int)
        self.terms = self._take(len(robot.settings.rewards or {}))

    def _take(self, count: int) -> slice:
        self.size += count
        return slice(self.size - count, self.size)


def is_taken(name: str) -> bool:
    return name in _OWN_NAMES


def gathered(copies: Sequence["RobotEnv"]) -> list[np.ndarray]:
    """qpos, qvel, qfrc_actuator, sensordata and the memory, each with a column for each copy."""
    table = np.concatenate([array for copy in copies for array in copy.arrays]).reshape(len(copies), -1).T.copy()
    return [table[rows] for rows in copies[0].rows]


def variables(robot: "Robot", memory: Memory, arrays: list[np.ndarray]) -> dict[str, Any]:
    """Commands are views of the memory, and so follow it."""
    qpos, qvel, forces, sensed, kept = arrays
    values = robot.constants | {
        "joint_positions": qpos.take(robot.positions, 0),
        "joint_velocities": qvel.take(robot.velocities, 0),
        "torque": forces.take(robot.velocities, 0),
        "qpos": qpos,
        "qvel": qvel,
        "last_action": kept[memory.action],
        "time": kept[memory.steps] * robot.dt,
    }
    for name, place in memory.commands.items():
        values[name] = kept[place] if place.stop - place.start > 1 else kept[place.start]
    touching = np.minimum(sensed, 1.0)
    for key, (function, at) in robot.readings.items():
        # MuJoCo gives the force that the part exerts.
        values[key] = (
            -sensed[at] if function == "contact_force" else (touching if function == "contact" else sensed)[at]
        )
    values.update(zip(memory.timed, kept[memory.air_times].copy(), strict=True))
    return values


def stacked(expressions: Sequence[str], values: Values, sizes: Sequence[int], count: int) -> np.ndarray:
    """The expressions' entries one after another, with a column for each copy."""
    rows, start = np.empty((sum(sizes), count)), 0
    for entries, size in zip(program(*expressions)(values), sizes, strict=True):
        rows[start : (start := start + size)] = entries if entries.ndim < 3 else entries.reshape(size, -1)
    if 0 in (sound := np.abs(rows) < _LARGEST).tobytes():
        row, column = np.argwhere(~sound)[0]
        text = expressions[np.searchsorted(np.cumsum(sizes), row, "right")]
        raise RunError(f"The expression `{text}` gave {rows[row, column]}. Keep it finite, as with clip or max.")
    return rows
