"""Fills an on-policy algorithm's rollout buffer."""

from itertools import count
from operator import itemgetter
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

from rlcli.algorithms.fast.model import Exploring, compiled, within_bounds
from rlcli.engine.collector import collect

# Observations are scored this many numbers at a time, which bounds the memory that images take.
_MOST_NUMBERS = 2**20


class FastRollouts(Exploring):
    """Replaces `collect_rollouts`, for a model with one of SB3's actor-critic policies."""

    _last_obs: Any
    _last_episode_starts: Any

    def collect_rollouts(self, env: Any, _: Any, buffer: Any, n_rollout_steps: int, *__: Any) -> bool:
        masked, steps = hasattr(buffer, "action_masks"), count()

        def choose(observation: Any) -> Any:
            if not masked:
                return self._act(observation, None, *self._noise_for(next(steps)))
            masks = np.array(env.env_method("action_masks"))
            return *self._act(observation, masks), masks

        rollout = collect(env, self._last_obs, choose, n_rollout_steps)
        rollout.bootstrap(self._value, self.gamma)
        _, actions, *masks = rollout.choices
        buffer.values, buffer.log_probs = self._scores(rollout.observations, actions, masks[0] if masked else None)
        buffer.observations, buffer.rewards = rollout.observations, rollout.rewards
        buffer.actions = actions.reshape(n_rollout_steps, self.n_envs, -1)
        buffer.episode_starts = np.concatenate([self._last_episode_starts[None], rollout.ended[:-1]], dtype=np.float32)
        next_values = self._value(rollout.next_observation)
        buffer.advantages = rollout.advantages(buffer.values, next_values, self.gamma, self.gae_lambda)
        buffer.returns = buffer.advantages + buffer.values
        if masked:
            buffer.action_masks = masks[0]
        buffer.full, buffer.generator_ready = True, False
        self._last_obs, self._last_episode_starts = rollout.next_observation, rollout.ended[-1]
        self.num_timesteps += n_rollout_steps * self.n_envs
        return True

    @compiled
    @torch.no_grad()
    def _act(self, observation: Any, masks: Any, *noise: torch.Tensor) -> tuple[torch.Tensor, ...]:
        self.policy.set_training_mode(False)
        self._use_noise(noise)
        actions = self.policy(observation, **masking(masks))[0]
        return within_bounds(self.policy, actions), actions

    def _scores(self, observations: Any, actions: np.ndarray, masks: Any) -> np.ndarray:
        """The values and log-probabilities, which cost far less for many steps at once than for each."""
        numbers = sum(
            part[0].size for part in (observations.values() if isinstance(observations, dict) else [observations])
        )
        span = max(_MOST_NUMBERS // numbers, 1)
        if span >= len(actions):
            return self._score(observations, actions, masks)
        pieces = (
            tree_map_only(np.ndarray, itemgetter(slice(start, start + span)), (observations, actions, masks))
            for start in range(0, len(actions), span)
        )
        return np.concatenate([self._score(*piece) for piece in pieces], axis=1)

    @compiled
    @torch.no_grad()
    def _score(self, *steps: Any) -> torch.Tensor:
        self.policy.set_training_mode(False)
        observations, actions, masks = tree_map_only(torch.Tensor, lambda part: part.flatten(0, 1), steps)
        values, log_probs, _ = self.policy.evaluate_actions(observations, actions, **masking(masks))
        return torch.stack([values.flatten(), log_probs]).view(2, -1, self.n_envs)

    @compiled
    @torch.no_grad()
    def _value(self, observation: Any) -> torch.Tensor:
        self.policy.set_training_mode(False)
        return self.policy.predict_values(observation)


def masking(masks: torch.Tensor | None) -> dict[str, torch.Tensor]:
    return {} if masks is None else {"action_masks": masks}
