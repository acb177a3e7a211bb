"""The learner's policy, as a reward model may ask about it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from rlcli.algorithms.learner import Actor, Learner, point_finder
from rlcli.demonstrations.transitions import Transitions, in_blocks
from rlcli.engine.compiled import in_torch
from rlcli.environments.formats import PLAIN
from rlcli.environments.normalization import as_policy_input, statistics


class PolicyView:
    """It normalizes its own input, so a reward model hands it the same transitions that it scores."""

    def __init__(self, learner: Learner, env: VecEnv) -> None:
        self._learner, self._env, self._engine = learner, env, learner.setup.engine
        # A search keeps its policy on the CPU, whatever the run's device.
        if (weight := next(learner.actor.parameters(), None)) is not None:
            self._engine = replace(self._engine, device=str(weight.device))
        self._now = self._engine.compile(partial(_log_probs, learner.actor))

    def freeze(self) -> dict[str, Any]:
        """The policy as it is now, as plain data that a model's state may hold."""
        weights = {name: value.clone() for name, value in self._learner.actor.state_dict().items()}
        return {"weights": weights, "statistics": statistics(self._env)}

    @cached_property
    def _stand_in(self) -> tuple[Actor, Callable[..., Any]]:
        # First weights are drawn, at a moment that differs in a resumed run.
        with torch.random.fork_rng(devices=[]):
            actor = self._learner.build_actor(self._learner.setup.blueprint).to(self._engine.device)
        return actor, self._engine.compile(partial(_log_probs, actor))

    @property
    def takes_points(self) -> bool:
        return self._learner.actor.takes_points

    def point_finder(self) -> Any:
        return point_finder(self._learner.actor)

    def log_probs(
        self, steps: Transitions, frozen: dict[str, Any] | None = None, times: np.ndarray | None = None
    ) -> np.ndarray:
        """Of each row's action, now or under an earlier policy. Box actions count as scaled to [-1, 1].

        Where the rows are episodes end to end, `times` gives each one's step.
        """
        actor, function, moments = self._learner.actor, self._now, None
        if frozen:
            (actor, function), moments = self._stand_in, frozen["statistics"]
            actor.load_state_dict(frozen["weights"])
        if self._learner.setup.blueprint.settings.has_episode_density:
            inputs = as_policy_input(steps.observations, self._env, moments)
            return in_torch(torch.no_grad()(actor.episode_log_prob), "cpu", inputs, steps.actions, times)
        # The learner's own policy takes a Dict if its critic is told the draws.
        space = self._learner.setup.blueprint.observation_space if frozen else self._env.observation_space

        def of_block(block: Transitions) -> np.ndarray:
            inputs = as_policy_input(block.observations, self._env, moments)
            is_keyed = isinstance(inputs, dict) and not isinstance(space, spaces.Dict)
            return function(inputs[PLAIN] if is_keyed else inputs, block.actions)

        return in_blocks(of_block, steps)


@torch.no_grad()
def _log_probs(actor: Actor, observations: Any, actions: torch.Tensor) -> torch.Tensor:
    return actor.eval().log_prob(observations, actions)[0]
