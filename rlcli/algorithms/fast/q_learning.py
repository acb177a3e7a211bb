"""The updates of DQN and QR-DQN."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from rlcli.algorithms.fast.model import Updating, compiled, figures, follow
from rlcli.algorithms.fast.quantiles import quantile_huber_loss
from rlcli.algorithms.fast.replay import FastReplay, pieces


class FastDQN(FastReplay, Updating):
    _target_is_copy = False

    def _networks(self) -> tuple[Any, Any]:
        return self.q_net_target, self.q_net

    def _on_step(self) -> None:
        self._n_calls += 1
        if self._n_calls % max(self.target_update_interval // self.n_envs, 1) == 0 and not self._target_is_copy:
            follow(*self._networks(), self.tau)
            self._target_is_copy = self.tau == 1
        self.exploration_rate = self.exploration_schedule(self._current_progress_remaining)
        self.logger.record("rollout/exploration_rate", self.exploration_rate)

    def train(self, gradient_steps: int, batch_size: int) -> None:
        self._update_learning_rate(self._optimizers)
        losses = []
        for (observations, actions, *outcomes), held in self._samples(batch_size, gradient_steps):
            # The target network stands still between rollouts, so it can score many minibatches at once.
            sample = observations, actions, self._targets(*outcomes)
            losses += [self._update(*batch) for batch in pieces(sample, held)]
        self._n_updates += gradient_steps
        self._target_is_copy = False
        self._record(n_updates=self._n_updates)
        self._record_means(["loss"], losses)

    @compiled
    @torch.no_grad()
    def _targets(self, following: Any, dones: Tensor, rewards: Tensor, discounts: Any) -> Tensor:
        return self._backup(rewards, dones, discounts, self._best(following))

    @compiled
    def _update(self, observations: Any, actions: Tensor, targets: Tensor) -> Tensor:
        self.policy.set_training_mode(True)
        loss = self._loss(observations, actions.long(), targets)
        self.policy.optimizer.minimize(loss, self.max_grad_norm)
        return figures(loss)

    def _best(self, observations: Any) -> Tensor:
        return self.q_net_target(observations).amax(1, keepdim=True)

    def _loss(self, observations: Any, actions: Tensor, targets: Tensor) -> Tensor:
        return smooth_l1_loss(self.q_net(observations).gather(1, actions), targets)


class FastQRDQN(FastDQN):
    def _networks(self) -> tuple[Any, Any]:
        return self.quantile_net_target, self.quantile_net

    def _best(self, observations: Any) -> Tensor:
        quantiles = self.quantile_net_target(observations)
        return _of_actions(quantiles, quantiles.mean(1).argmax(1, keepdim=True))

    def _loss(self, observations: Any, actions: Tensor, targets: Tensor) -> Tensor:
        quantiles = _of_actions(self.quantile_net(observations), actions)
        return self.n_quantiles * quantile_huber_loss(quantiles[:, None], targets)


def _of_actions(quantiles: Tensor, actions: Tensor) -> Tensor:
    return quantiles.gather(2, actions[:, None].expand(-1, quantiles.shape[1], 1)).squeeze(2)
