"""One copy of a declared task. Its steps are written for many copies, and a copy alone is a batch of one."""

import copy
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from operator import call
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from rlcli.environments.robots import state
from rlcli.environments.robots.robot import Robot, term_name
from rlcli.environments.robots.stepping import step_calls
from rlcli.errors import SettingError, SettingErrors, suggest
from rlcli.recipe.expressions import compute_entries, explained, names_in

# Calls a function on slices of the copies, which together are all of them.
Spread = Callable[[Callable[[slice], list[Any]]], Any]

# The copies' observations, rewards, terminations and infos.
Columns = tuple[np.ndarray, list[float], list[bool], list[dict[str, Any]]]


def _clipped(actions: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(actions.astype(float), -1.0), 1.0)


class RobotEnv(gym.Env[np.ndarray, np.ndarray]):
    metadata = {"render_modes": []}  # noqa: RUF012

    def __init__(self, robot: Robot, whole: bool) -> None:
        """`whole` keeps the meshes that are only drawn."""
        self.robot, self.model_spec, self.dt, settings = robot, robot.spec, robot.dt, robot.settings
        # Its own, since randomization changes it.
        self.model = copy.copy(robot.model if whole else robot.unseen_model)
        self.data = data = mujoco.MjData(self.model)
        self.layout = state.Memory(robot)
        self.memory = np.zeros(self.layout.size)
        self.arrays, self._controls = (
            (data.qpos, data.qvel, data.qfrc_actuator, data.sensordata, self.memory),
            data.ctrl,
        )
        self.rows = [slice(*ends) for ends in pairwise(accumulate(map(len, self.arrays), initial=0))]
        self._calls = [step_calls(self.model, data, robot.substeps, undisturbed) for undisturbed in (False, True)]
        self._observed, terms = settings.observations or [], settings.rewards or {}
        self._terms, self._weights = (
            [t.expression for t in terms.values()],
            np.array([[t.weight] for t in terms.values()]),
        )
        self.sizes = self._checked_sizes()
        self.observation_names = [(term_name(text), n) for text, size in self._sized() for n in range(size)]
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (sum(self.sizes),))
        self.action_space = gym.spaces.Box(-1, 1, (len(robot.actuators),))
        # Set where the action that arrives is not the one that the policy chose.
        self.chosen_action: np.ndarray | None = None

    def _sized(self) -> list[tuple[str, int]]:
        return list(zip(self._observed, self.sizes, strict=True))

    def _checked_sizes(self) -> list[int]:
        """The number of entries in each observation. Any expression that cannot be computed is refused."""
        self._take_first_pose()
        for name, sampler in self.robot.commands.items():
            self.memory[self.layout.commands[name]] = (sampler.low + sampler.high) / 2
        mujoco.mj_forward(self.model, self.data)
        # Of two copies, so that a vector is not taken for a batch.
        values = state.variables(self.robot, self.layout, state.gathered([self, self]))
        of_a_step = {"action": values["last_action"]}
        extra = {"observations": {}, "terminate": of_a_step}
        sizes, errors = [], list(self._command_problems())
        for key, text in self.robot.expressions():
            section = key.partition(".")[0]
            known = values | extra.get(section, of_a_step | {"terminated": values["time"]})
            try:
                with np.errstate(all="ignore"):
                    size = len(entries := compute_entries(text, known))
                if size != 1 and (section != "observations" or not size):
                    raise ValueError(f"gives {size} numbers, where one is needed. Use sum, norm or an index.")
                if section == "terminate" and entries.any():
                    raise ValueError("is true in the first pose, so each episode would end at once.")
                sizes += [size] * (section == "observations")
            except ValueError as error:
                errors.append(SettingError(key, explained(error)))
        if errors:
            raise SettingErrors(errors)
        return sizes

    def _command_problems(self) -> Iterator[SettingError]:
        read = {name for _, text in self.robot.expressions() for name in names_in(text)}
        for name, command in (commands := self.robot.settings.commands or {}).items():
            key = f"commands.{name}"
            if state.is_taken(name) or command.has_patterns:
                yield SettingError(key, "must be numbers, under a name that is not taken.")
            elif name not in read:
                yield SettingError(key, f"no expression reads it.{suggest(name, read & commands.keys())}")
            elif command.marker and self.robot.commands[name].size != 3:
                yield SettingError(f"{key}.marker", "is for a point: x, y and z.")

    def _take_first_pose(self) -> None:
        mujoco.mj_resetDataKeyframe(self.model, self.data, self.robot.keyframe)
        self.data.qpos[:], self._controls[:] = self.robot.home, self.robot.offsets
        self.data.time, self.memory[:] = 0, 0
        # The outcome of a step that a batch has already taken.
        self.ahead: Any = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        robot, model, data, random = self.robot, self.model, self.data, self.np_random
        self._take_first_pose()
        places = model.jnt_qposadr[robot.shaken]
        home, (lowest, highest) = data.qpos[places], robot.ranges[robot.shaken].T
        low, high = (
            np.maximum(home - robot.noise, np.minimum(lowest, home)),
            np.minimum(home + robot.noise, np.maximum(highest, home)),
        )
        data.qpos[places] = random.uniform(low, high)
        data.qvel += robot.velocity_noise * random.uniform(-1, 1, model.nv)
        for name in robot.commands:
            self._draw_command(name, self.memory)
        mujoco.mj_forward(model, data)
        with np.errstate(all="ignore"):
            return self._observations(state.variables(robot, self.layout, state.gathered([self])), 1)[0], {}

    def _draw_command(self, name: str, memory: np.ndarray) -> None:
        sampler = self.robot.commands[name]
        memory[self.layout.commands[name]] = sampler.sample(self.np_random, (1, sampler.size))[0]
        if name in self.robot.markers:
            self.model.site_pos[self.robot.markers[name]] = memory[self.layout.commands[name]]

    def _observations(self, values: dict[str, Any], count: int) -> np.ndarray:
        return state.stacked(self._observed, values, self.sizes, count).T.astype(np.float32, order="C")

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self.ahead is None:
            chosen = np.array([action if self.chosen_action is None else self.chosen_action])
            columns = self.step_all([self], np.array([action]), chosen, lambda function: function(slice(None)))
            self.ahead = [column[0] for column in columns]
        (observation, reward, terminated, info), self.ahead = self.ahead, None
        return observation, reward, terminated, False, info

    def step_all(
        self,
        copies: Sequence["RobotEnv"],
        arriving: np.ndarray,
        chosen: np.ndarray,
        spread: Spread,
        undisturbed: bool = False,
    ) -> Columns:
        """The motors get the `arriving` actions, and expressions read the `chosen` ones."""
        clipped = _clipped(arriving)
        for each, control in zip(copies, self.robot.offsets + self.robot.scales * clipped, strict=True):
            each._controls[:] = control
        calls = [each._calls[undisturbed] for each in copies]
        # With no Python between the calls, a thread seldom has to wait for the interpreter's lock.
        spread(lambda share: list(map(call, chain.from_iterable(calls[share]))))
        with np.errstate(all="ignore"):
            return self._judge(copies, (clipped if chosen is arriving else _clipped(chosen)).T)

    def _judge(self, copies: Sequence["RobotEnv"], actions: np.ndarray) -> Columns:
        robot, layout, settings, count = self.robot, self.layout, self.robot.settings, len(copies)
        *_, sensed, kept = arrays = state.gathered(copies)
        kept[layout.steps] += 1
        values = state.variables(robot, layout, arrays) | {"action": actions}
        ended = state.stacked([settings.terminate or "0"], values, [1], count)[0].astype(bool)
        values["terminated"] = ended.astype(float)
        terms = state.stacked(self._terms, values, [1] * len(self._terms), count)
        rewards = np.add.accumulate(terms * self._weights)[-1]
        infos: list[dict[str, Any]] = [{}] * count
        if settings.success:
            infos = [{"is_success": bool(x)} for x in state.stacked([settings.success], values, [1], count)[0]]

        kept[layout.action] = actions
        kept[layout.terms] += terms
        if layout.timed:
            kept[layout.air_times] = np.where(sensed.take(layout.touches, 0), 0.0, kept[layout.air_times] + robot.dt)
        steps = kept[layout.steps].tolist()
        for name, interval in robot.intervals.items():
            for number, step in enumerate(steps):
                if not step % interval:
                    copies[number]._draw_command(name, kept[:, number])
        for each, memory in zip(copies, kept.T, strict=True):
            each.memory[:] = memory
        return self._observations(values, count), rewards.tolist(), ended.tolist(), infos

    def reward_term_totals(self) -> dict[str, float]:
        """Each term's sum over the episode so far, without its weight."""
        return dict(zip(self.robot.settings.rewards or {}, self.memory[self.layout.terms].tolist(), strict=True))
