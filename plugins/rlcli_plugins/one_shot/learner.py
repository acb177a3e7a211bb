"""Clones the actions of one demonstration, given another of the same task."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlcli.plugin import HIDDEN
from rlcli.plugin.learning import Actor, Blueprint, Learner, Setup, adam
from rlcli_plugins.one_shot.actor import Imitator, joined
from rlcli_plugins.one_shot.settings import tasks_of


class OneShotLearner(Learner):
    actor: Imitator

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.settings, self.actor, shown = setup.blueprint.settings, Imitator(setup.blueprint), setup.demonstrations
        assert shown
        steps = shown.take(np.arange(len(shown)))
        self.states, self.actions = joined(steps.observations).numpy(), steps.actions
        self.frames = self.states[shown.starts[:, None] + self.actor.kept_frames(shown.lengths)]
        self.labels, self.episode = (
            steps.observations[HIDDEN][shown.starts],
            np.repeat(np.arange(len(shown.starts)), shown.lengths),
        )
        split = [
            np.split(each, [max(round(self.settings.validation * len(each)), 1)]) for each in tasks_of(self.labels)
        ]
        self.held_out, self.tasks = np.concatenate([first for first, _ in split]), [rest for _, rest in split]
        self.optimizer = adam(self.actor, 0.0)
        self._fit = replace(setup.engine, device="cpu").compile(self._step)

    @classmethod
    def build_actor(cls, blueprint: Blueprint) -> Actor:
        return Imitator(blueprint)

    def _step(self, states: Tensor, demonstrations: Tensor, actions: Tensor) -> Tensor:
        self.optimizer.minimize(loss := (self.actor.act(states, demonstrations) - actions).square().mean())
        return loss.detach()

    def _scale(self) -> None:
        """The objects share their scales, so that any can take another's place."""
        middle, spread = self.states.mean(0), self.states.std(0)
        if objects := self.settings.objects:
            span = slice(objects.first, objects.first + objects.count * objects.size)
            alike = self.states[:, span].reshape(-1, objects.size)
            middle[span], spread[span] = np.tile(alike.mean(0), objects.count), np.tile(alike.std(0), objects.count)
        self.actor.middle.copy_(torch.from_numpy(middle))
        self.actor.spread.copy_(torch.from_numpy(np.where(spread > 1e-6, spread, 1)))

    def _pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Each step that is trained on, and another episode of its task. Its own could be copied."""
        rows, partners = [], []
        for episodes in self.tasks:
            rows.append(own := np.flatnonzero(np.isin(self.episode, episodes)))
            places = np.searchsorted(episodes, self.episode[own]) + np.random.randint(1, len(episodes), len(own))
            partners.append(episodes[places % len(episodes)])
        order = np.random.permutation(sum(map(len, rows)))
        return np.concatenate(rows)[order], np.concatenate(partners)[order]

    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        if not done and not self.setup.inherits:
            self._scale()
        self.actor.keep(examples=self.frames[self.held_out], example_tasks=self.labels[self.held_out])
        for epoch in range(done, self.setup.steps):
            self.optimizer.param_groups[0]["lr"] = self.settings.learning_rate * (1 - epoch / self.setup.steps)
            (rows, partners), losses = self._pairs(), []
            for start in range(0, len(rows), self.settings.batch_size):
                span = slice(start, start + self.settings.batch_size)
                losses.append(self._fit(self.states[rows[span]], self.frames[partners[span]], self.actions[rows[span]]))
            self.figures = {"train/loss": float(np.mean(losses))}
            after_update(epoch + 1)

    def state(self) -> dict[str, Any]:
        return {"optimizer": self.optimizer.state_dict(), "figures": self.figures}

    def restore(self, state: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(state["optimizer"])
        self.figures = state["figures"]
