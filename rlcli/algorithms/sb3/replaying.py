"""Opens a replay buffer's samples before they are normalized, so that their rewards can be replaced."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.type_aliases import ReplayBufferSamples

from rlcli.demonstrations.transitions import Transitions

# From a way to draw stored transitions, and their number, to the transitions that the learner is to get.
Sampler = Callable[[Callable[[int], Transitions], int], Transitions]


class Resampling:
    """Takes the place of the model's `replay_buffer.sample`."""

    def __init__(self, model: Any, sampler: Sampler) -> None:
        self.policy, self.sampler, buffer = model.policy, sampler, model.replay_buffer
        self.form, self.scaled = model.env.unwrapped.observation_format, isinstance(model.action_space, spaces.Box)
        self.stored, self.deliver = buffer.sample, buffer.to_torch
        buffer.sample, buffer.to_torch = self.sample, lambda array, copy=True: array

    def draw(self, count: int) -> Transitions:
        observations, actions, following, terminated, rewards, _ = self.stored(count)
        actions = self.policy.unscale_action(actions) if self.scaled else actions
        seen = [self._as_prepared(side) for side in (observations, following)]
        flags = terminated[:, 0] > 0, np.ones(count, bool)
        return Transitions(seen[0], actions.astype(np.float32), seen[1], *flags, rewards[:, 0])

    def _as_prepared(self, observations: Any) -> dict[str, np.ndarray]:
        parts = self.form.parts_of(observations).items()
        return {key: part.astype(self.form.parts[key].dtype, copy=False) for key, part in parts}

    def sample(self, batch_size: int, env: Any = None) -> ReplayBufferSamples:
        steps = self.sampler(self.draw, batch_size)
        actions = self.policy.scale_action(steps.actions) if self.scaled else steps.actions.astype(np.int64)
        rewards = env.normalize_reward(steps.rewards) if env else steps.rewards
        return ReplayBufferSamples(
            self._delivered(steps.observations, env),
            self.deliver(actions),
            self._delivered(steps.next_observations, env),
            *(self.deliver(column[:, None].astype(np.float32)) for column in (steps.terminated, rewards)),
        )

    def _delivered(self, parts: dict[str, np.ndarray], env: Any) -> Any:
        parts = self.form.parts_of(env.normalize_obs(self.form.join(parts))) if env else parts
        return self.form.join({key: self.deliver(part) for key, part in parts.items()})
