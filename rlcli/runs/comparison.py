"""Holds a learned reward against the task's own, over the steps of an evaluation."""

from typing import Any

import numpy as np

from rlcli.policies.reward import LearnedReward
from rlcli.runs.scores import LearnedScore

_STEPS_AT_ONCE = 256


class RewardComparison:
    def __init__(self, reward: LearnedReward) -> None:
        self.reward, self.waiting = reward, list[tuple[Any, ...]]()
        self.learned, self.own = list[np.ndarray](), list[float]()

    def add(self, step: Any) -> None:
        self.waiting.append((*step.observation.values(), step.action, *step.next_observation.values(), step.terminated))
        self.own.append(step.reward)
        if len(self.waiting) == _STEPS_AT_ONCE:
            self._score()

    def _score(self) -> None:
        if self.waiting:
            self.learned.append(self.reward.score(*zip(*self.waiting, strict=True)))
            self.waiting = []

    def result(self, lengths: list[int]) -> LearnedScore:
        self._score()
        learned, own = np.concatenate(self.learned, dtype=np.float64), np.array(self.own)
        returns = np.add.reduceat(learned, np.cumsum(lengths) - lengths)
        correlation = float(np.corrcoef(learned, own)[0, 1]) if np.ptp(learned) and np.ptp(own) else None
        return LearnedScore(returns=returns.tolist(), correlation=correlation)
