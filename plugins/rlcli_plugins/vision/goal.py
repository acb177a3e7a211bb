"""Pays for bringing the policy's feature points to where they are in a picture (Finn et al., ICRA 2016)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlcli.plugin.learning import Resizing, RewardBlueprint, RewardModel, RewardNetwork, RewardSetup, Transitions
from rlcli_plugins.vision.pictures import image_part, read_picture
from rlcli_plugins.vision.points import FrozenPoints

# The distance's cusp is rounded off within about a pixel.
_ROUNDING = 0.03


class GoalNetwork(Resizing, RewardNetwork):
    goal: Tensor

    def __init__(self, blueprint: RewardBlueprint) -> None:
        super().__init__(blueprint)
        del self.encoder
        self.key, self.points = image_part(blueprint.observations)[0], FrozenPoints()
        self.keep(goal=[])

    def forward(self, *inputs: Any) -> Tensor:
        gaps = (self.points(inputs[2][self.key]) - self.goal).unflatten(1, (-1, 2))
        distances = (gaps.square().sum(2) + _ROUNDING**2).sqrt() - _ROUNDING
        return -distances.sum(1) / self.points.kept.sum()


class GoalModel(RewardModel):
    network: GoalNetwork

    def __init__(self, setup: RewardSetup) -> None:
        super().__init__(setup)
        self.network = GoalNetwork(setup.blueprint)

    @classmethod
    def build_network(cls, blueprint: RewardBlueprint) -> RewardNetwork:
        return GoalNetwork(blueprint)

    @torch.no_grad()
    def score(self, steps: Transitions) -> np.ndarray:
        network = self.network
        if not len(network.goal):
            # Only now has the policy inherited its points.
            network.points.copy(self.setup.policy.point_finder())
            picture = read_picture(self.settings.image, image_part(self.setup.task.observations)[1])
            network.keep(goal=network.points(torch.from_numpy(picture))[0].numpy())
        return network(None, None, {network.key: torch.from_numpy(steps.next_observations[network.key])}).numpy()
