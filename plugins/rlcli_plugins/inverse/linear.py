"""What the rewards that are linear in features share: paying, saving, and measuring the teacher."""

from typing import Any

import numpy as np
import torch

from rlcli.plugin.learning import RewardBlueprint, RewardModel, RewardNetwork, RewardSetup, Term, Transitions
from rlcli_plugins.inverse.features import Features, discounted_length

_MOST_LOGGED_WEIGHTS = 100


class WeightedFeatures(RewardNetwork):
    traceable = False
    weights: torch.Tensor

    def __init__(self, blueprint: RewardBlueprint) -> None:
        super().__init__(blueprint)
        self.features = Features(blueprint.settings.features, blueprint)
        self.register_buffer("weights", torch.zeros(self.features.count, dtype=torch.float64))

    def forward(self, *inputs: Any) -> torch.Tensor:
        before, after = ({key: part.numpy(force=True) for key, part in inputs[side].items()} for side in (0, 2))
        actions, terminated = (inputs[place].numpy(force=True) for place in (1, 3))
        steps = Transitions(before, actions, after, terminated, terminated, np.zeros(len(actions)))
        return torch.from_numpy(self.features.rewards(steps, self.weights.numpy(force=True))).float()


class LinearModel(RewardModel):
    network: WeightedFeatures
    # Those that it now pays by.
    weights: np.ndarray

    def __init__(self, setup: RewardSetup) -> None:
        super().__init__(setup)
        self.network = WeightedFeatures(setup.blueprint)
        self.features = self.network.features
        # Dividing a discounted sum by this gives a mean for each step.
        self.episode_length = discounted_length(self.settings.gamma, setup.task.max_episode_steps)

    @classmethod
    def build_network(cls, blueprint: RewardBlueprint) -> RewardNetwork:
        return WeightedFeatures(blueprint)

    def teachers_features(self) -> np.ndarray:
        shown = self.setup.demonstrations
        assert shown
        steps, counts = shown.discounted(self.settings.gamma)
        if self.settings.stationary and (cut := ~shown.runs().terminated).any():
            recorded = discounted_length(self.settings.gamma, shown.lengths[cut]).mean()
            counts[np.repeat(cut, shown.lengths)] *= self.episode_length / recorded
        return self.features.totals(steps, counts) / self.episode_length

    def save_weights(self, weights: np.ndarray) -> None:
        self.network.weights.copy_(torch.from_numpy(weights))
        if len(weights) <= _MOST_LOGGED_WEIGHTS:
            self.figures |= {f"weight_{index}": weight for index, weight in enumerate(weights.tolist())}

    def score(self, steps: Transitions) -> np.ndarray:
        return self.features.rewards(steps, self.weights)

    def terms(self) -> list[Term]:
        shares = np.split(self.weights, np.cumsum(self.features.sizes)[:-1])
        return [Term(text, own.tolist()) for text, own in zip(self.settings.features, shares, strict=True)]
