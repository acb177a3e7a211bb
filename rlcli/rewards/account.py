"""One reward model in training: what it may see, what it has paid, and the steps that it has yet to learn from."""

from dataclasses import replace
from typing import Any

import numpy as np

from rlcli.demonstrations.transitions import Transitions
from rlcli.environments.formats import all_finite
from rlcli.errors import RunError
from rlcli.rewards.model import RewardModel


class Account:
    def __init__(self, model: RewardModel, label: str) -> None:
        self.model, self.label, settings = model, label, model.settings
        self.learns, self._sees_reward = settings.learns, settings.reads_task_reward()
        self._every = getattr(settings, "every", 0) if self.learns else 0
        # One step of every copy each.
        self._pending: list[Transitions] = []
        # For `whole_episodes`: each copy's steps from before the last update, whose episode had not ended.
        self._unfinished: list[Transitions] = []
        # Since the last row of metrics.csv.
        self._paid, self._count = 0.0, 0

    def score(self, steps: Transitions) -> np.ndarray:
        rewards = self.model.score(steps)
        if rewards.shape != (len(steps),) or not all_finite(rewards):
            raise RunError(f"{self.model.settings.name} did not give one finite reward for each step.")
        return rewards

    def as_shown(self, steps: Transitions) -> Transitions:
        return steps if self._sees_reward else replace(steps, rewards=np.zeros(len(steps), np.float32))

    def pay(self, steps: Transitions) -> np.ndarray:
        """For the step that the copies have just taken."""
        rewards = self.score(steps := self.as_shown(steps))
        self._paid, self._count = self._paid + sum(rewards.tolist()), self._count + len(steps)
        if self._every:
            self._pending.append(steps)
        return rewards

    def end_episodes(self) -> None:
        for last in self._pending[-1:]:
            last.ended[:] = True
        if not self._pending:
            self._unfinished = []

    def update_if_due(self) -> None:
        if not self._pending or len(self._pending) * len(self._pending[0]) < self._every:
            return
        grid, self._pending = Transitions.combine(lambda *rows: np.stack(rows, 1), *self._pending), []
        if not self.model.settings.whole_episodes:
            grid.ended[:, -1] = True
            self.model.update(Transitions.combine(lambda array: array.reshape(-1, *array.shape[2:]), grid))
        elif len(episodes := self._finished_episodes(grid)):
            self.model.update(episodes)

    def _finished_episodes(self, grid: Transitions) -> Transitions:
        copies = [Transitions.join([*self._unfinished[n : n + 1], grid.take(n)]) for n in range(len(grid))]
        ends = [np.flatnonzero(steps.ended).max(initial=-1) + 1 for steps in copies]
        self._unfinished = [steps.take(slice(end, None)) for steps, end in zip(copies, ends, strict=True)]
        return Transitions.join([steps.take(slice(end)) for steps, end in zip(copies, ends, strict=True)])

    def metrics(self) -> dict[str, float]:
        """The mean of what it paid since the last call, and the model's own figures."""
        figures = {f"reward/{self.label}": self._paid / self._count} if self._count else {}
        self._paid, self._count = 0.0, 0
        return figures | {f"{self.label}/{name}": value for name, value in self.model.figures.items()}

    def state(self) -> dict[str, Any]:
        pending = vars(Transitions.combine(lambda *rows: np.stack(rows), *self._pending)) if self._pending else None
        return {
            "model": self.model.state(),
            "figures": self.model.figures,
            "paid": (self._paid, self._count),
            "pending": pending,
            "unfinished": [vars(steps) for steps in self._unfinished],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.model.restore(state["model"])
        self.model.figures, (self._paid, self._count) = state["figures"], state["paid"]
        self._unfinished = [Transitions(**steps) for steps in state["unfinished"]]
        if state["pending"]:
            grid = Transitions(**state["pending"])
            self._pending = [grid.take(step) for step in range(len(grid))]
