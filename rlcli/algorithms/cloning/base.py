"""Fits any algorithm's actor to labelled observations, by imitation's loss."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlcli.algorithms.learner import Actor, Blueprint, Learner, Setup
from rlcli.engine.optimizer import adam
from rlcli.environments.normalization import as_policy_input, observe
from rlcli.imitation_library import imitation
from rlcli.recipe.schedules import value_at

Examples = tuple[dict[str, np.ndarray], np.ndarray]
# Rows are prepared about this many bytes at a time.
_PIECE_BYTES = 2**22


class _AsPolicy:
    """An actor, under the names that imitation's loss calls."""

    def __init__(self, actor: Actor, l2_weight: float) -> None:
        self.actor, self.l2_weight = actor, l2_weight

    def evaluate_actions(self, observations: Any, actions: Tensor) -> tuple[None, Tensor, Tensor]:
        log_probs, entropy = self.actor.log_prob(observations, actions)
        return None, log_probs, log_probs.new_zeros(1) if entropy is None else entropy

    def parameters(self) -> list[Tensor]:
        # It would square every weight, only to multiply by 0.
        return list(self.actor.parameters()) if self.l2_weight else [torch.zeros(())]


class CloningLearner(Learner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        assert setup.demonstrations is not None
        self.settings, self.demonstrations = setup.blueprint.settings, setup.demonstrations
        self.actor = self.build_actor(setup.blueprint).to(setup.device)
        self.optimizer = adam(self.actor, 0.0)
        self._loss = imitation("algorithms.bc").BehaviorCloningLossCalculator(
            self.settings.ent_weight, self.settings.l2_weight
        )
        self._step = setup.engine.compile(self._take_step)
        self.batch: Any = setup.env.unwrapped

    @classmethod
    def build_actor(cls, blueprint: Blueprint) -> Actor:
        return blueprint.acting.settings.load_learner().build_actor(blueprint.acting)

    def examples(self, rows: np.ndarray) -> Examples:
        steps = self.demonstrations.take(rows)
        return steps.observations, steps.actions

    def pieces(self, rows: np.ndarray) -> Iterator[Examples]:
        """Whole minibatches, but for the last."""
        size = self.settings.batch_size
        span = size * max(_PIECE_BYTES // (size * self.batch.observation_format.bytes), 1)
        return (self.examples(rows[start : start + span]) for start in range(0, len(rows), span))

    def set_normalization(self, rows: np.ndarray) -> None:
        """A new policy has no statistics yet, and takes the demonstrations'."""
        for observations, _ in () if self.setup.inherits else self.pieces(rows):
            observe(self.setup.env, observations)

    def fit(self, rows: np.ndarray, done: int) -> None:
        """One step for each minibatch of these rows, in their order."""
        rate = self.optimizer.param_groups[0]["lr"] = value_at(self.settings.learning_rate, done / self.setup.steps)
        size, total, count = self.settings.batch_size, np.zeros(2), 0
        for observations, actions in self.pieces(rows):
            inputs = as_policy_input(observations, self.setup.env)
            for start in range(0, len(actions), size):
                span = slice(start, start + size)
                seen = {key: part[span] for key, part in inputs.items()} if isinstance(inputs, dict) else inputs[span]
                total, count = total + self._step(seen, actions[span]), count + 1
        loss, neglogp = (total / count).tolist()
        self.figures |= {"train/loss": loss, "train/neglogp": neglogp, "train/learning_rate": rate}

    def _take_step(self, observations: Any, actions: Tensor) -> Tensor:
        with warnings.catch_warnings():
            # It takes a plain dict, and warns that it is not its own kind.
            warnings.filterwarnings("ignore", "trying to unwrap")
            found = self._loss(_AsPolicy(self.actor.train(), self.settings.l2_weight), observations, actions)
        self.optimizer.minimize(found.loss)
        return torch.stack([found.loss, found.neglogp]).detach()

    def state(self) -> dict[str, Any]:
        return {"optimizer": self.optimizer.state_dict(), "figures": self.figures}

    def restore(self, state: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(state["optimizer"])
        self.figures = state["figures"]
