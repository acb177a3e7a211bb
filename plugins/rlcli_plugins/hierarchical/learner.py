"""Fits the cost to the labels, and plans on it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlcli.plugin import walking
from rlcli.plugin.learning import Actor, Blueprint, Learner, Setup
from rlcli_plugins.hierarchical.convention import checked, surveyed
from rlcli_plugins.hierarchical.features import NAMES, LinearCost
from rlcli_plugins.hierarchical.labels import foothold_labels, path_label
from rlcli_plugins.hierarchical.margins import Margins
from rlcli_plugins.hierarchical.picture import draw_costs


class FootstepPlanner(Actor):
    """It keeps its latest plan only to save time: an action depends on the observation alone."""

    weights: Tensor
    # Of the height map, which arrives flat.
    map_shape: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.choosy = blueprint.settings.body_cost == "best"
        self.register_buffer("weights", torch.eye(len(NAMES), dtype=torch.float64)[0].clone())
        self.register_buffer("map_shape", torch.zeros(2, dtype=torch.int64))
        self._latest: walking.Plan | None = None

    def _plan(self, scene: walking.Scene) -> walking.Plan:
        if not (self._latest and self._latest.suits(scene)):
            self._latest = walking.Plan(checked(scene), LinearCost(scene, self.weights.numpy()), self.choosy)
        return self._latest

    def forward(self, observation: Any, memory: Any, mask: Any, deterministic: bool) -> tuple[Tensor, Any]:
        footholds, shape = [], tuple(self.map_shape.tolist())
        for row in range(len(observation["foot"])):
            scene = walking.Scene.of({key: part[row].numpy() for key, part in observation.items()}, shape)
            footholds.append(self._plan(scene).next_foothold(scene))
        return torch.from_numpy(np.array(footholds, np.float32)), memory

    def draw(self, figure: Any, env: Any) -> None:
        draw_costs(figure, self._plan(surveyed(env)))


class HierarchicalLearner(Learner):
    actor: FootstepPlanner

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.actor = FootstepPlanner(setup.blueprint)

    @classmethod
    def build_actor(cls, blueprint: Blueprint) -> Actor:
        return FootstepPlanner(blueprint)

    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        settings, env = self.setup.blueprint.settings, self.setup.bare
        grid = walking.BodyGrid(surveyed(env))
        labels = foothold_labels(settings, grid, env, self.setup.seed), path_label(settings, grid, env)
        margins = Margins(settings, grid, *labels)
        try:
            margins.fit()
        finally:
            self.actor.weights.copy_(torch.from_numpy(margins.weights))
            self.actor.map_shape.copy_(torch.tensor(grid.scene.heights.shape))
        self.figures = margins.figures()
        after_update(1)

    def state(self) -> dict[str, Any]:
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        pass
