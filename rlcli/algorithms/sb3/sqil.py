"""SQIL: half of each minibatch is demonstrated and pays 1, and the learner's own half pays 0."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rlcli.algorithms.learner import Actor, Blueprint, Learner, Ring, Setup, Tensors
from rlcli.algorithms.sb3.replaying import Resampling
from rlcli.demonstrations.fragments import Fragments, absorbing_steps
from rlcli.demonstrations.transitions import Transitions

# The learner's rate of termination is a moving mean over about this many replayed steps.
_RATE_SPAN = 20_000


class SQILLearner(Learner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        assert setup.demonstrations is not None
        student = setup.blueprint.acting
        self.student: Any = student.settings.load_learner()(replace(setup, blueprint=student))
        self.actor, self.stay = self.student.actor, absorbing_steps(student.settings.gamma)
        self.demonstrated = Fragments(setup.demonstrations, 1, 0)
        self.shown_rate = self.demonstrated.runs.terminated.sum() / len(self.demonstrated)
        self.terminations = self.steps = 0.0
        Resampling(self.student.model, self._mixed)

    @classmethod
    def build_actor(cls, blueprint: Blueprint) -> Actor:
        return blueprint.acting.settings.load_learner().build_actor(blueprint.acting)

    def _absorbing_reward(self) -> float:
        """What that state would pay on average, if both sides' steps in it were replayed too."""
        shown, own = (rate / (1 + self.stay * rate) for rate in (self.shown_rate, self.terminations / self.steps))
        return float(shown and shown / (shown + own))

    def _mixed(self, draw: Callable[[int], Transitions], count: int) -> Transitions:
        shown, own = self.demonstrated.draw(count // 2).steps, draw(count - count // 2)
        kept = max(1 - len(own) / _RATE_SPAN, 0)
        self.terminations, self.steps = (
            kept * self.terminations + int(own.terminated.sum()),
            kept * self.steps + len(own),
        )
        # Relative to the absorbing state, which the student takes to pay 0. Otherwise any teacher teaches survival.
        absorbing = self._absorbing_reward()
        shown.rewards[:], own.rewards[:] = 1 - absorbing, -absorbing
        # In turns, since a sample may be cut into several minibatches.
        rows = np.arange(count)
        return Transitions.join([own, shown]).take(rows // 2 + rows % 2 * len(own))

    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        self.student.learn(done, after_update)

    def metrics(self) -> dict[str, float]:
        return self.student.metrics()

    def ring(self) -> Ring:
        return self.student.ring()

    def inherit(self, weights: Tensors, algorithm: str) -> None:
        self.student.inherit(weights, algorithm)

    def abandon_episodes(self) -> None:
        self.student.abandon_episodes()

    def state(self) -> dict[str, Any]:
        return {"student": self.student.state(), "rate": (self.terminations, self.steps)}

    def restore(self, state: dict[str, Any]) -> None:
        self.student.restore(state["student"])
        self.terminations, self.steps = state["rate"]
