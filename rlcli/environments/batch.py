"""The copies of a task that a learner steps together."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv

from rlcli.environments.formats import all_finite
from rlcli.environments.privileged import DRAWS, with_draws
from rlcli.environments.randomization.curriculum import Curriculum
from rlcli.environments.task import Episode, Observation, Task, environment_failure
from rlcli.environments.together import together
from rlcli.errors import FOREIGN_ERRORS, RunError
from rlcli.seeding import Stream, condition_seed, episode_seed

_ALL = slice(None)


class Batch(VecEnv):
    """Prepares and stacks observations, and starts each episode from a seed of its own.

    After a step, `arrivals` holds the observations that the actions led to, and `observations` the same except
    where an episode ended and a new one began. Neither is normalized.
    """

    def __init__(
        self, tasks: list[Task], seed: int, stage: int, threads: int = 1, conditions: int | None = None
    ) -> None:
        self.tasks, self.run_seed, self.stage, self.conditions = tasks, seed, stage, conditions
        self.observation_format, self.action_format = tasks[0].observations, tasks[0].actions
        self._telling = [task.randomized for task in tasks if task.randomized and len(task.randomized.told)]
        if self._telling:
            self.observation_format = with_draws(self.observation_format, len(self._telling[0].told))
        super().__init__(len(tasks), self.observation_format.space(), self.action_format.space())
        self.finished: list[Episode] = []
        self._started = [0] * len(tasks)
        self._returns, self._lengths = [0.0] * len(tasks), [0] * len(tasks)
        self._frames: Observation = {}
        edges = [len(tasks) * thread // threads for thread in range(threads + 1)]
        self._own_share, *self._other_shares = (slice(*pair) for pair in pairwise(edges))
        self._pool = ThreadPoolExecutor(threads)
        self._together = together(tasks, self._in_threads)
        self.curriculum = Curriculum(first) if (first := tasks[0].randomized) else None

    @property
    def observations(self) -> Any:
        return self.observation_format.join(dict(self._frames))

    @property
    def has_begun(self) -> bool:
        return bool(self._frames)

    def _prepared(
        self, observations: Sequence[Observation], earlier: Observation | None = None, copies: slice = _ALL
    ) -> Observation:
        """Frames are joined along the second axis, oldest first, with zeros before an episode's start."""
        frames, depth = {}, self.observation_format.frame_stack
        for key, part in self.observation_format.parts.items():
            rows = [each.told for each in self._telling[copies]] if key == DRAWS else [x[key] for x in observations]
            newest = part.prepare(np.array(rows, part.dtype))
            if depth > 1:
                size = part.shape[0]
                blank = (len(newest), size * (depth - 1), *part.shape[1:])
                newest = np.concatenate([earlier[key][:, size:] if earlier else np.zeros(blank, part.dtype), newest], 1)
            frames[key] = np.ascontiguousarray(newest)
        return frames

    def _begin(self, index: int, new_game: bool) -> Observation:
        self._returns[index], self._lengths[index] = 0.0, 0
        try:
            if not new_game:
                return self.tasks[index].next_life()
            self._started[index] += 1
            seed = episode_seed(self.run_seed, Stream.TRAINING, self.stage, index, self._started[index])
            if self.conditions:
                seed = condition_seed((self._started[index] - 1) * self.num_envs + index, self.conditions)
            if self.curriculum and (randomized := self.tasks[index].randomized):
                randomized.reach = self.curriculum.reach.copy()
            return self.tasks[index].reset(seed)
        except FOREIGN_ERRORS as error:
            raise environment_failure(error) from error

    def reset(self) -> Any:
        if self.conditions and self.has_begun:
            # An episode that is cut short does not use up its turn.
            self._started = [count - 1 for count in self._started]
        self._frames = self._prepared([self._begin(index, True) for index in range(self.num_envs)])
        return self.observations

    def step_async(self, actions: np.ndarray) -> None:
        if not all_finite(actions):
            raise RunError("The policy chose a NaN action.")
        self._actions = self.action_format.to_env(actions)

    def _step(self, share: slice) -> list[Any]:
        return list(map(Task.step, self.tasks[share], self._actions[share]))

    def _in_threads(self, function: Callable[[slice], list[Any]]) -> list[Any]:
        if not self._other_shares:
            return function(self._own_share)
        others = [self._pool.submit(function, share) for share in self._other_shares]
        try:
            outcomes = function(self._own_share)
        except BaseException:
            # The tasks are about to be closed.
            wait(others)
            raise
        return outcomes + [outcome for other in others for outcome in other.result()]

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        try:
            outcomes = self._together.step(self._actions) if self._together else self._in_threads(self._step)
        except FOREIGN_ERRORS as error:
            raise environment_failure(error) from error
        seen, rewards, *_ = zip(*outcomes, strict=False)
        arrivals = self._frames = self._prepared(seen, self._frames)
        dones, infos = np.zeros(self.num_envs, bool), []
        for index, (_, reward, terminated, truncated, info) in enumerate(outcomes):
            info = info | {"TimeLimit.truncated": truncated and not terminated}
            info.pop("episode", None)
            infos.append(info)
            self._returns[index] += reward
            self._lengths[index] += 1
            if terminated or truncated:
                dones[index] = True
                info["terminal_observation"] = self.observation_format.join({k: v[index] for k, v in arrivals.items()})
                info["episode"] = {"r": self._returns[index], "l": self._lengths[index]}
                if self._frames is arrivals:
                    self._frames = {key: frames.copy() for key, frames in arrivals.items()}
                self._restart(index)
        self.arrivals = self.observation_format.join(arrivals)
        self.rewards = np.array(rewards, np.float32)
        return self.observations, self.rewards.copy(), dones, infos

    def _restart(self, index: int) -> None:
        if episode := self.tasks[index].finished:
            self.finished.append(episode)
            if self.curriculum and (randomized := self.tasks[index].randomized):
                measures = {"return": episode.total_reward, "length": episode.length, "success": episode.success}
                self.curriculum.judge(randomized, measures)
        start = self._begin(index, episode is not None)
        for key, first in self._prepared([start], copies=slice(index, index + 1)).items():
            self._frames[key][index] = first[0]

    def state(self) -> dict[str, Any]:
        return {
            "started": self._started,
            "returns": self._returns,
            "lengths": self._lengths,
            "frames": self._frames,
            "tasks": [task.state() for task in self.tasks],
        } | ({"curriculum": self.curriculum.state()} if self.curriculum else {})

    def restore(self, state: dict[str, Any], replay: bool) -> bool:
        """Says whether every copy is back where it was. If not, the batch needs a `reset`."""
        self._started, self._returns, self._lengths = state["started"], state["returns"], state["lengths"]
        self._frames = state["frames"]
        if self.curriculum:
            self.curriculum.restore(state["curriculum"])
        return replay and all(task.replay(saved) for task, saved in zip(self.tasks, state["tasks"], strict=True))

    def close(self) -> None:
        for task in self.tasks:
            task.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [self.tasks[index].env.get_wrapper_attr(attr_name) for index in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        for index in self._get_indices(indices):
            self.tasks[index].env.set_wrapper_attr(attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **keywords: Any) -> list[Any]:
        if method_name == "action_masks":
            return [self.tasks[index].action_mask() for index in self._get_indices(indices)]
        return [method(*arguments, **keywords) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        # SB3 reads unnormalized returns from info["episode"] only if it finds its Monitor.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]
