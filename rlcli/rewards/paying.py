"""Puts a recipe's reward in the place of the environment's, beneath normalization and any learner."""

from dataclasses import replace
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnvWrapper

from rlcli.demonstrations.transitions import Transitions
from rlcli.environments.batch import Batch
from rlcli.environments.formats import all_finite
from rlcli.errors import RunError
from rlcli.rewards.model import RewardModel


class _Account:
    """One model, and the steps that it has not yet been updated on."""

    def __init__(self, model: RewardModel, label: str) -> None:
        self.model, self.label, settings = model, label, model.settings
        self.learns, self.sees_reward = settings.learns, settings.reads_task_reward()
        self.every = getattr(settings, "every", 0) if self.learns else 0
        self.pending: list[Transitions] = []
        # What it has paid since the last row of metrics.csv, and for how many steps.
        self.paid, self.count = 0.0, 0

    def score(self, steps: Transitions) -> np.ndarray:
        rewards = self.model.score(steps)
        if rewards.shape != (len(steps),) or not all_finite(rewards):
            raise RunError(f"{self.model.settings.name} did not give one finite reward for each step.")
        return rewards

    def shown(self, steps: Transitions) -> Transitions:
        return steps if self.sees_reward else replace(steps, rewards=np.zeros(len(steps), np.float32))

    def recent(self) -> Transitions:
        """Each copy's steps, one copy after another."""
        recent = Transitions.combine(lambda *rows: np.stack(rows, 1), *self.pending)
        recent.ended[:, -1] = True
        return Transitions.combine(lambda array: array.reshape(-1, *array.shape[2:]), recent)


class Paying(VecEnvWrapper):
    """It leaves in the batch's `rewards`, which replay buffers keep, only the part that never changes."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.batch, self._accounts = batch, list[_Account]()
        self._returns = np.zeros(batch.num_envs)

    def engage(self, models: list[RewardModel]) -> None:
        """The reward, and then its bonuses. They come late, since one may need the learner's policy."""
        names = [model.settings.name for model in models]
        for index, (model, name) in enumerate(zip(models, names, strict=True)):
            self._accounts.append(_Account(model, f"{name}_{index}" if name in names[:index] else name))

    def reset(self) -> Any:
        self._returns[:] = 0
        for account in self._accounts:
            for last in account.pending[-1:]:
                last.ended[:] = True
        return self.batch.reset()

    def step_async(self, actions: np.ndarray) -> None:
        self._before = self.batch.observation_format.parts_of(self.batch.observations)
        self._actions = np.array(actions, np.float32).reshape(self.num_envs, -1)
        self.batch.step_async(actions)

    def step_wait(self) -> Any:
        observations, rewards, ended, infos = self.batch.step_wait()
        finished, terminated = ended.nonzero()[0], ended.copy()
        for copy in finished:
            terminated[copy] = not infos[copy]["TimeLimit.truncated"]
        arrivals = self.batch.observation_format.parts_of(self.batch.arrivals)
        steps = Transitions(self._before, self._actions, arrivals, terminated, ended.copy(), rewards)
        fixed, changing = np.zeros((2, self.num_envs), np.float32)
        for account in self._accounts:
            paid = account.score(shown := account.shown(steps))
            (changing if account.learns else fixed)[:] += paid
            account.paid, account.count = account.paid + sum(paid.tolist()), account.count + len(paid)
            if account.every:
                account.pending.append(shown)
        self.batch.rewards, total = fixed, fixed + changing
        self._returns += total
        for copy in finished:
            # ARS reads its returns here.
            infos[copy]["episode"]["r"], self._returns[copy] = float(self._returns[copy]), 0
        return observations, total, ended, infos

    def rescore(self, steps: Transitions) -> np.ndarray:
        """The whole reward of replayed steps, whose `rewards` are the part that never changes."""
        hidden = replace(steps, rewards=np.zeros(len(steps), np.float32))
        return steps.rewards + sum(account.score(hidden) for account in self._accounts if account.learns)

    def update_models(self) -> None:
        for account in self._accounts:
            if account.pending and len(account.pending) * self.num_envs >= account.every:
                account.model.update(account.recent())
                account.pending = []

    def metrics(self) -> dict[str, float]:
        """The mean of each part since the last call, and each model's own figures."""
        figures: dict[str, float] = {}
        for account in self._accounts:
            figures |= {f"reward/{account.label}": account.paid / account.count} if account.count else {}
            figures |= {f"{account.label}/{name}": value for name, value in account.model.figures.items()}
            account.paid, account.count = 0.0, 0
        return figures

    def state(self) -> dict[str, Any]:
        accounts = [
            {
                "model": account.model.state(),
                "figures": account.model.figures,
                "paid": (account.paid, account.count),
                "pending": vars(Transitions.join(account.pending)) if account.pending else None,
            }
            for account in self._accounts
        ]
        return {"returns": self._returns, "accounts": accounts}

    def restore(self, state: dict[str, Any]) -> None:
        self._returns, copies = state["returns"], self.num_envs
        for account, saved in zip(self._accounts, state["accounts"], strict=True):
            account.model.restore(saved["model"])
            account.model.figures, (account.paid, account.count) = saved["figures"], saved["paid"]
            if saved["pending"]:
                pending = Transitions(**saved["pending"])
                account.pending = [pending.take(slice(n, n + copies)) for n in range(0, len(pending), copies)]
