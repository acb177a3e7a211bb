"""SB3's running normalization, in a fifth of its NumPy calls."""

from math import sqrt
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecNormalize


class Normalizer(VecNormalize):
    def step_wait(self) -> Any:
        if not self.training:
            return super().step_wait()
        raw: Any
        raw, rewards, ended, infos = self.venv.step_wait()
        self.old_obs, self.old_reward = raw, rewards
        running: Any = self.obs_rms if self.norm_obs else None
        if isinstance(running, dict):
            observations = raw | {key: self._observe(raw[key], running[key]) for key in running}
        else:
            observations = self._observe(raw, running) if running else raw
        rewards = self._reward(rewards.tolist())
        for copy in ended.nonzero()[0]:
            infos[copy]["terminal_observation"] = self.normalize_obs(infos[copy]["terminal_observation"])
            self.returns[copy] = 0
        return observations, rewards, ended, infos

    def _observe(self, batch: Any, running: Any) -> np.ndarray:
        """Welford's update, and the batch normalized by its result."""
        count = running.count + len(batch)
        from_old = batch - running.mean
        shift = _total(from_old) / count
        from_new = from_old - shift
        running.mean = running.mean + shift
        running.var = (running.var * running.count + _total(from_old * from_new)) / count
        running.count = count
        from_new /= np.sqrt(running.var + self.epsilon)
        return np.minimum(np.maximum(from_new, -self.clip_obs), self.clip_obs).astype(np.float32)

    def _reward(self, rewards: list[float]) -> np.ndarray:
        """The same for one number of each copy, where plain Python is quicker."""
        running: Any = self.ret_rms
        count, mean = running.count, float(running.mean)
        squares, returns = float(running.var) * count, self.returns.tolist()
        for copy, reward in enumerate(rewards):
            returns[copy] = discounted = returns[copy] * self.gamma + reward
            count, from_old = count + 1, discounted - mean
            mean += from_old / count
            squares += from_old * (discounted - mean)
        running.count, running.mean, running.var, self.returns = count, mean, squares / count, np.array(returns)
        if self.norm_reward:
            deviation, limit = sqrt(running.var + self.epsilon), self.clip_reward
            rewards = [min(max(reward / deviation, -limit), limit) for reward in rewards]
        return np.array(rewards, np.float32)


def _total(rows: np.ndarray) -> np.ndarray:
    return rows[0] if len(rows) == 1 else np.add.reduce(rows)
