"""The rewards and bonuses that training does not change."""

from dataclasses import replace

import numpy as np
import torch

from rlcli.algorithms.learner import Term
from rlcli.demonstrations.transitions import Transitions
from rlcli.rewards import formulas
from rlcli.rewards.model import RewardModel, RewardSetup


class Unchanged(RewardModel):
    def score(self, steps: Transitions) -> np.ndarray:
        return steps.rewards

    def terms(self) -> list[Term]:
        return [Term("reward", [1.0])]


class Formula(RewardModel):
    def score(self, steps: Transitions) -> np.ndarray:
        values = formulas.variables(steps, self.setup.blueprint.observations, self.setup.blueprint.actions)
        return formulas.finite(self.settings.expression, values, len(steps))

    def terms(self) -> list[Term]:
        return [Term(self.settings.expression, [1.0])]


class Shaping(RewardModel):
    def score(self, steps: Transitions) -> np.ndarray:
        # A time limit keeps its potential, since the learner adds the value that lies beyond it.
        going, later = ~steps.terminated, np.zeros(len(steps))
        later[going] = self._potential({key: part[going] for key, part in steps.next_observations.items()})
        return self.setup.blueprint.gamma * later - self._potential(steps.observations)

    def _potential(self, observations: dict[str, np.ndarray]) -> np.ndarray:
        if not (count := len(next(iter(observations.values())))):
            return np.zeros(0)
        values = {"obs": formulas.observed(observations, self.setup.blueprint.observations)}
        return formulas.finite(self.settings.expression, values, count)


class Frozen(RewardModel):
    def __init__(self, setup: RewardSetup) -> None:
        super().__init__(setup)
        self.network = setup.given.to(setup.engine.device)
        engine = replace(setup.engine, fast=setup.engine.fast and setup.given.traceable)
        self._score = engine.compile(torch.no_grad()(setup.given.forward))

    def score(self, steps: Transitions) -> np.ndarray:
        return self._score(*steps.inputs)
