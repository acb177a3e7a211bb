"""Puts a recipe's reward in the place of the environment's, beneath normalization and any learner."""

from dataclasses import replace
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnvWrapper

from rlcli.algorithms.learner import Term
from rlcli.demonstrations.transitions import Transitions
from rlcli.environments.batch import Batch
from rlcli.environments.privileged import DRAWS
from rlcli.rewards.account import Account
from rlcli.rewards.model import RewardModel


def _without_draws(observations: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """They are for the critic alone."""
    return {key: part for key, part in observations.items() if key != DRAWS}


class TasksOwn:
    def score(self, steps: Transitions) -> np.ndarray:
        return steps.rewards

    def terms(self) -> list[Term]:
        return [Term("reward", [1.0])]


class Paying(VecEnvWrapper):
    """It leaves in the batch's `rewards`, which replay buffers keep, only the part that never changes."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.batch, self._accounts = batch, list[Account]()
        self._returns = np.zeros(batch.num_envs)

    def engage(self, models: list[RewardModel]) -> None:
        """The reward, and then its bonuses. They come late, since one may need the learner's policy."""
        names = [model.settings.name for model in models]
        for index, (model, name) in enumerate(zip(models, names, strict=True)):
            self._accounts.append(Account(model, f"{name}_{index}" if name in names[:index] else name))

    @property
    def models(self) -> list[RewardModel]:
        return [account.model for account in self._accounts]

    def score(self, steps: Transitions) -> np.ndarray:
        return np.sum([account.score(account.as_shown(steps)) for account in self._accounts], 0)

    def terms(self) -> list[Term]:
        return [term for model in self.models for term in model.terms()]

    def reset(self) -> Any:
        self._returns[:] = 0
        for account in self._accounts:
            account.end_episodes()
        return self.batch.reset()

    def step_async(self, actions: np.ndarray) -> None:
        self._before = _without_draws(self.batch.observation_format.parts_of(self.batch.observations))
        self._actions = np.array(actions, np.float32).reshape(self.num_envs, -1)
        self.batch.step_async(actions)

    def step_wait(self) -> Any:
        observations, rewards, ended, infos = self.batch.step_wait()
        finished, terminated = ended.nonzero()[0], ended.copy()
        for copy in finished:
            terminated[copy] = not infos[copy]["TimeLimit.truncated"]
        arrivals = _without_draws(self.batch.observation_format.parts_of(self.batch.arrivals))
        steps = Transitions(self._before, self._actions, arrivals, terminated, ended.copy(), rewards)
        fixed, changing = np.zeros((2, self.num_envs), np.float32)
        for account in self._accounts:
            (changing if account.learns else fixed)[:] += account.pay(steps)
        self.batch.rewards, total = fixed, fixed + changing
        self._returns += total
        for copy in finished:
            # ARS reads its returns here.
            infos[copy]["episode"]["r"], self._returns[copy] = float(self._returns[copy]), 0
        return observations, total, ended, infos

    def rescore(self, steps: Transitions) -> np.ndarray:
        """The whole reward of replayed steps, whose `rewards` are the part that never changes."""
        before, after = _without_draws(steps.observations), _without_draws(steps.next_observations)
        hidden = replace(steps, observations=before, next_observations=after, rewards=np.zeros(len(steps), np.float32))
        return steps.rewards + sum(account.score(hidden) for account in self._accounts if account.learns)

    def update_models(self) -> None:
        for account in self._accounts:
            account.update_if_due()

    def metrics(self) -> dict[str, float]:
        return {name: value for account in self._accounts for name, value in account.metrics().items()}

    def state(self) -> dict[str, Any]:
        return {"returns": self._returns, "accounts": [account.state() for account in self._accounts]}

    def restore(self, state: dict[str, Any]) -> None:
        self._returns = state["returns"]
        for account, saved in zip(self._accounts, state["accounts"], strict=True):
            account.restore(saved)
