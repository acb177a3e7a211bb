"""Dataset aggregation."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from rlcli.algorithms.cloning.base import CloningLearner, Examples
from rlcli.algorithms.learner import Ring, Setup
from rlcli.demonstrations.transitions import as_rows
from rlcli.recipe.schedules import value_at


def _by_name(observations: dict[str, np.ndarray], labels: np.ndarray) -> dict[str, np.ndarray]:
    return {f"observations.{key}": part for key, part in observations.items()} | {"labels": labels}


class DAggerLearner(CloningLearner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.teacher: Any = setup.teacher
        rollout = self.settings.rollout_steps(setup.env.num_envs)
        kinds = _by_name(*super().examples(np.zeros(1, int)))
        size = -(-setup.steps // rollout) * rollout
        self.labelled = Ring({name: np.zeros((size, *x.shape[1:]), x.dtype) for name, x in kinds.items()}, size, 0)
        self._act = setup.engine.compile(self._choose)
        self.observation: Any = None
        # What the teacher remembers of each copy's episode.
        self.memories: list[Any] = []

    def examples(self, rows: np.ndarray) -> Examples:
        """Labelled steps are numbered after the demonstrated ones."""
        shown = len(self.demonstrations)
        observations, actions = super().examples(np.minimum(rows, shown - 1))
        later = rows >= shown
        for name, array in _by_name(observations, actions).items():
            array[later] = self.labelled.arrays[name][rows[later] - shown]
        return observations, actions

    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        if not done:
            self.set_normalization(np.arange(len(self.demonstrations)))
            self._train(0)
        if self.observation is None:
            self.observation, self.memories = self.setup.env.reset(), [[] for _ in self.batch.tasks]
        while done < self.setup.steps:
            for _ in range(self.settings.n_steps):
                self._label_and_step(value_at(self.settings.beta, done / self.setup.steps))
            self._train(done)
            after_update(done := self.labelled.added)

    def _train(self, done: int) -> None:
        count = self.settings.n_batches * self.settings.batch_size
        self.fit(np.random.randint(len(self.demonstrations) + self.labelled.added, size=count), done)
        self.figures["train/beta"] = value_at(self.settings.beta, done / self.setup.steps)

    def _label_and_step(self, beta: float) -> None:
        labels = as_rows(
            np.concatenate([self._ask(copy) for copy in range(len(self.memories))]), self.batch.action_format
        )
        seen, ring = self.batch.observation_format.parts_of(self.batch.observations), self.labelled
        for name, rows in _by_name(seen, labels).items():
            ring.arrays[name][ring.added : ring.added + len(rows)] = rows
        ring.added += len(labels)
        actions = np.where(np.random.random((len(labels), 1)) < beta, labels, self._act(self.observation))
        if isinstance(space := self.setup.env.action_space, spaces.Box):
            actions = actions.clip(space.low, space.high)
        self.observation, _, ended, _ = self.setup.env.step(actions)
        for copy in ended.nonzero()[0]:
            self.memories[copy] = []

    def _ask(self, copy: int) -> np.ndarray:
        task, self.teacher.memory = self.batch.tasks[copy], self.memories[copy]
        observation = {key: part[None] for key, part in task.observation.items()}
        action = self.teacher.act(observation, task.action_mask() if self.teacher.masked else None, True)
        self.memories[copy] = self.teacher.memory
        return action

    @torch.no_grad()
    def _choose(self, observations: Any) -> torch.Tensor:
        """As in evaluation, since those are the states in which it must do well."""
        actions = self.actor.eval()(observations, {}, None, True)[0]
        return actions.reshape(len(actions), -1).float()

    def ring(self) -> Ring:
        return self.labelled

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "added": self.labelled.added,
            "observation": self.observation,
            "memories": self.memories,
        }

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.labelled.added, self.observation, self.memories = state["added"], state["observation"], state["memories"]

    def abandon_episodes(self) -> None:
        self.observation = None
