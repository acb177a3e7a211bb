"""Fills an off-policy algorithm's replay buffer."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.type_aliases import RolloutReturn, TrainFrequencyUnit

from rlcli.algorithms.fast.model import Exploring, compiled
from rlcli.engine.collector import transitions

_MOST_ROWS, _MOST_NUMBERS = 1024, 2**20


def pieces(arrays: Sequence[Any], count: int) -> Iterable[Sequence[Any]]:
    if count == 1:
        return [arrays]
    split = ([None] * count if array is None else array.reshape(count, -1, *array.shape[1:]) for array in arrays)
    return zip(*split, strict=True)


class FastReplay(Exploring):
    def collect_rollouts(
        self, env: Any, *, train_freq: Any, replay_buffer: Any, action_noise: Any, learning_starts: int, **_: Any
    ) -> RolloutReturn:
        steps, episodes = 0, 0

        def choose(observation: Any) -> Any:
            self._sde_noise = self._noise_for(steps)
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
        if deterministic:
            return self.policy.predict(observation, deterministic=True)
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

    def _samples(self, batch_size: int, count: int) -> Iterator[tuple[Any, int]]:
        """Samples for `count` minibatches, each with the number of them that it holds, one after another.

        Its fields are observations, actions, next observations, terminations, rewards, and n-step discounts.
        """
        # With several copies, or goals, one long sample would not be the one that SB3 draws piece by piece.
        plain = self.n_envs == 1 and isinstance(self._last_obs, np.ndarray)
        most = max(min(_MOST_ROWS, _MOST_NUMBERS // self._last_obs.size) // batch_size, 1) if plain else 1
        for done in range(0, count, most):
            held = min(most, count - done)
            yield self.replay_buffer.sample(held * batch_size, env=self._vec_normalize_env), held

    def _minibatches(self, batch_size: int, count: int) -> Iterator[Any]:
        for sample, held in self._samples(batch_size, count):
            yield from pieces(sample, held)

    def _backup(self, rewards: torch.Tensor, dones: torch.Tensor, discounts: Any, later: torch.Tensor) -> torch.Tensor:
        return rewards + (1 - dones) * (self.gamma if discounts is None else discounts) * later
