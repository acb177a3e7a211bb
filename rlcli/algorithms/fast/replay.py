"""Fills an off-policy algorithm's replay buffer."""

from itertools import count
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.type_aliases import RolloutReturn, TrainFrequencyUnit

from rlcli.algorithms.fast.model import Exploring, compiled
from rlcli.engine.collector import transitions


class FastReplay(Exploring):
    def collect_rollouts(
        self, env: Any, *, train_freq: Any, replay_buffer: Any, action_noise: Any, learning_starts: int, **_: Any
    ) -> RolloutReturn:
        numbers, steps, episodes = count(), 0, 0

        def choose(observation: Any) -> Any:
            self._sde_noise = self._noise_for(next(numbers))
            return self._sample_action(learning_starts, action_noise, self.n_envs)

        for taken in transitions(env, self._last_obs, choose):
            steps += 1
            self.num_timesteps += self.n_envs
            self._store_transition(
                replay_buffer, taken.choice[1], taken.next_observation, None, taken.ended, taken.infos
            )
            self._update_current_progress_remaining(self.num_timesteps, self._total_timesteps)
            self._on_step()
            for copy in taken.ended.nonzero()[0]:
                episodes += 1
                if action_noise is not None:
                    action_noise.reset(**({"indices": [copy]} if self.n_envs > 1 else {}))
            if (steps if train_freq.unit is TrainFrequencyUnit.STEP else episodes) >= train_freq.frequency:
                break
        self._episode_num += episodes
        return RolloutReturn(steps * self.n_envs, episodes, continue_training=True)

    def predict(self, observation: Any, deterministic: bool = False) -> tuple[np.ndarray, None]:
        """As `_sample_action` calls it, to explore."""
        if isinstance(self.action_space, spaces.Box):
            return self.policy.unscale_action(self._act(observation, *self._sde_noise)), None
        if np.random.rand() < self.exploration_rate:
            return np.array([self.action_space.sample() for _ in range(self.n_envs)]), None
        return self._act(observation), None

    @compiled
    @torch.no_grad()
    def _act(self, observation: Any, *noise: torch.Tensor) -> torch.Tensor:
        self.policy.set_training_mode(False)
        self._use_noise(noise)
        return self.policy._predict(observation, deterministic=False)

    def _sample(self, batch_size: int) -> Any:
        """Observations, actions, next observations, terminations, rewards, and the discounts of n-step returns."""
        return self.replay_buffer.sample(batch_size, env=self._vec_normalize_env)

    def _backup(self, rewards: torch.Tensor, dones: torch.Tensor, discounts: Any, later: torch.Tensor) -> torch.Tensor:
        return rewards + (1 - dones) * (self.gamma if discounts is None else discounts) * later
