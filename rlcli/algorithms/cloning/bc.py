"""Behavioural cloning."""

from collections.abc import Callable

import numpy as np
import torch

from rlcli.algorithms.cloning.base import CloningLearner
from rlcli.algorithms.learner import Setup
from rlcli.engine.compiled import in_torch
from rlcli.environments.normalization import as_policy_input


def held_out(lengths: np.ndarray, share: float) -> np.ndarray:
    """A mask of rows. Neighbouring steps are nearly the same, so it takes whole episodes, or else the end of each."""
    if (count := round(share * len(lengths))) and count < len(lengths):
        return np.repeat(np.random.permutation(len(lengths)) < count, lengths)
    steps_left = np.repeat(np.cumsum(lengths), lengths) - np.arange(lengths.sum())
    return steps_left <= np.repeat(share * lengths, lengths)


class BCLearner(CloningLearner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        mask = held_out(self.demonstrations.lengths, self.settings.validation)
        self.training, self.validation = np.flatnonzero(~mask), np.flatnonzero(mask)

    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        if not done:
            self.set_normalization(self.training)
        for epoch in range(done, self.setup.steps):
            self.fit(np.random.permutation(self.training), epoch)
            if len(self.validation):
                self.figures["train/validation_neglogp"] = self._validate()
            after_update(epoch + 1)

    @torch.no_grad()
    def _validate(self) -> float:
        total, actor = 0.0, self.actor.eval()
        for observations, actions in self.pieces(self.validation):
            inputs = as_policy_input(observations, self.setup.env)
            total -= float(in_torch(actor.log_prob, self.setup.device, inputs, actions)[0].sum())
        return total / len(self.validation)

    def merit(self) -> float | None:
        return -self.figures["train/validation_neglogp"] if len(self.validation) else None
