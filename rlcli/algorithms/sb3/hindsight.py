"""SB3's hindsight buffer, with the end of an episode recomputed for each new goal."""

from typing import Any

import numpy as np
from stable_baselines3.common.type_aliases import DictReplayBufferSamples
from stable_baselines3.her import HerReplayBuffer

from rlcli.environments.task import success_in
from rlcli.errors import RunError

_INFO = "info."
_EPISODE_ATTRIBUTES = ("ep_start", "ep_length", "_current_ep_start", "ends_on_success")


class HindsightBuffer(HerReplayBuffer):
    def __init__(self, *arguments: Any, copy_info_dict: bool, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.keeps_info = copy_info_dict
        # `failed` marks a termination that was not for reaching the goal, and so stands whatever the goal.
        self.columns: dict[str, np.ndarray] = {"failed": np.zeros((self.buffer_size, self.n_envs), bool)}
        self.ends_on_success = False
        batch: Any = self.env.unwrapped  # type: ignore[union-attr]
        self.task, self.goal = batch.tasks[0].env, batch.observation_format.parts["desired_goal"]

    def episodes(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _EPISODE_ATTRIBUTES}

    def restore_episodes(self, episodes: dict[str, Any]) -> None:
        vars(self).update({name: episodes[name] for name in _EPISODE_ATTRIBUTES})

    def add(self, obs: Any, next_obs: Any, action: Any, reward: Any, done: Any, infos: Any) -> None:
        for copy, info in enumerate(infos):
            if self.keeps_info:
                self._keep(info, copy)
            terminated, succeeded = done[copy] and not info["TimeLimit.truncated"], False
            if terminated:
                achieved, goal = next_obs["achieved_goal"][[copy]], obs["desired_goal"][[copy]]
                succeeded = success_in(info) or self._reached(achieved, goal, [info])[0]
                self.ends_on_success |= bool(succeeded)
            self.columns["failed"][self.pos, copy] = terminated and not succeeded
        super().add(obs, next_obs, action, reward, done, infos)

    def _keep(self, info: dict[str, Any], copy: int) -> None:
        for key, value in info.items():
            if isinstance(value, int | float | np.number | np.bool_ | np.ndarray) and key != "TimeLimit.truncated":
                if _INFO + key not in self.columns:
                    dtype = bool if np.asarray(value).dtype == bool else np.float64
                    self.columns[_INFO + key] = np.zeros((self.buffer_size, self.n_envs, *np.shape(value)), dtype)
                self.columns[_INFO + key][self.pos, copy] = value

    def _rewards(self, achieved: np.ndarray, goals: np.ndarray, infos: list[dict[str, Any]]) -> np.ndarray:
        compute = self.task.get_wrapper_attr("compute_reward")
        rewards = np.asarray(compute(self.goal.restore(achieved), self.goal.restore(goals), infos), np.float32)
        if rewards.size != len(goals):
            raise RunError("HER needs a compute_reward that takes a batch of goals and returns one reward for each.")
        return rewards.reshape(-1)

    def _reached(self, achieved: np.ndarray, goals: np.ndarray, infos: list[dict[str, Any]]) -> np.ndarray:
        if not self.task.has_wrapper_attr("compute_terminated"):
            return self._rewards(achieved, goals, infos) == self._rewards(goals, goals, infos)
        # One row at a time, since gymnasium-robotics' mazes take no batch here.
        rows = zip(self.goal.restore(achieved), self.goal.restore(goals), infos, strict=True)
        compute = self.task.get_wrapper_attr("compute_terminated")
        return np.array([compute(*row) for row in rows], bool)

    def sample(self, batch_size: int, env: Any = None) -> Any:
        # SB3 searches every row for finished episodes at each call, including the rows that are not yet filled.
        lengths = self.ep_length
        self.ep_length = lengths if self.full else lengths[: self.pos]
        try:
            return super().sample(batch_size, env)
        finally:
            self.ep_length = lengths

    def _get_virtual_samples(self, rows: Any, copies: Any, env: Any = None) -> DictReplayBufferSamples:
        before = {key: stored[rows, copies] for key, stored in self.observations.items()}
        after = {key: stored[rows, copies] for key, stored in self.next_observations.items()}
        before["desired_goal"] = after["desired_goal"] = goals = self._sample_goals(rows, copies)
        kept = {name.removeprefix(_INFO): column for name, column in self.columns.items() if name.startswith(_INFO)}
        infos = [{key: column[place] for key, column in kept.items()} for place in zip(rows, copies, strict=True)]
        rewards = self._rewards(after["achieved_goal"], goals, infos)
        ended = self.columns["failed"][rows, copies]
        if self.ends_on_success or self.task.has_wrapper_attr("compute_terminated"):
            ended = ended | self._reached(after["achieved_goal"], goals, infos)
        return DictReplayBufferSamples(
            observations=self._as_tensors(before, env),
            actions=self.to_torch(self.actions[rows, copies]),
            next_observations=self._as_tensors(after, env),
            dones=self.to_torch(ended.astype(np.float32).reshape(-1, 1)),
            rewards=self.to_torch(self._normalize_reward(rewards.reshape(-1, 1), env)),
        )

    def _as_tensors(self, observations: dict[str, np.ndarray], env: Any) -> dict[str, Any]:
        normalized: Any = self._normalize_obs(observations, env)
        return {key: self.to_torch(value) for key, value in normalized.items()}
