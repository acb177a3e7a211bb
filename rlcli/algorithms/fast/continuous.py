"""The updates of TD3 (and so DDPG), SAC and TQC."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from rlcli.algorithms.fast.model import Updating, compiled, figures, follow
from rlcli.algorithms.fast.quantiles import quantile_huber_loss
from rlcli.algorithms.fast.replay import FastReplay
from rlcli.engine.tape import each_time


def _least(values: tuple[Tensor, ...]) -> Tensor:
    return torch.cat(values, 1).min(1, keepdim=True).values


def _squared_errors(values: tuple[Tensor, ...], targets: Tensor) -> Any:
    return sum(mse_loss(value, targets) for value in values)


class FastTD3(FastReplay, Updating):
    def train(self, gradient_steps: int, batch_size: int) -> None:
        self._update_learning_rate(self._optimizers)
        critic_losses, actor_losses = [], []
        for batch in self._minibatches(batch_size, gradient_steps):
            self._n_updates += 1
            critic_losses.append(self._update_critic(*batch))
            if self._n_updates % self.policy_delay == 0:
                actor_losses.append(self._update_actor(batch[0]))
        self._record(n_updates=self._n_updates)
        if actor_losses:
            self._record_means(["actor_loss"], actor_losses)
        self._record_means(["critic_loss"], critic_losses)

    @compiled
    def _update_critic(
        self, observations: Any, actions: Tensor, following: Any, dones: Tensor, rewards: Tensor, discounts: Any
    ) -> Tensor:
        self.policy.set_training_mode(True)
        with torch.no_grad():
            noise = (torch.randn_like(actions) * self.target_policy_noise).clamp(
                -self.target_noise_clip, self.target_noise_clip
            )
            next_actions = (self.actor_target(following) + noise).clamp(-1, 1)
            targets = self._backup(rewards, dones, discounts, _least(self.critic_target(following, next_actions)))
        loss = _squared_errors(self.critic(observations, actions), targets)
        self.critic.optimizer.minimize(loss)
        return figures(loss)

    @compiled
    def _update_actor(self, observations: Any) -> Tensor:
        self.policy.set_training_mode(True)
        loss = -self.critic.q1_forward(observations, self.actor(observations)).mean()
        self.actor.optimizer.minimize(loss)
        follow(self.critic_target, self.critic, self.tau)
        follow(self.actor_target, self.actor, self.tau)
        return figures(loss)


class FastSAC(FastReplay, Updating):
    def train(self, gradient_steps: int, batch_size: int) -> None:
        self._update_learning_rate(self._optimizers)
        rows = []
        for step, batch in enumerate(self._minibatches(batch_size, gradient_steps)):
            rows.append(self._update(*batch))
            if step % self.target_update_interval == 0:
                self._update_target()
        self._n_updates += gradient_steps
        self._record(n_updates=self._n_updates)
        self._record_means(("ent_coef", "actor_loss", "critic_loss", "ent_coef_loss"), rows)

    @compiled
    def _update_target(self) -> None:
        follow(self.critic_target, self.critic, self.tau)

    @compiled
    def _update(
        self, observations: Any, actions: Tensor, following: Any, dones: Tensor, rewards: Tensor, discounts: Any
    ) -> Tensor:
        self.policy.set_training_mode(True)
        if self.use_sde:
            self.actor.reset_noise()
        own_actions, log_probs = self.actor.action_log_prob(observations)
        tuned = self.ent_coef_optimizer is not None
        ent_coef = self.log_ent_coef.detach().exp() if tuned else self.ent_coef_tensor
        with torch.no_grad():
            next_actions, next_log_probs = self.actor.action_log_prob(following)
            later = self._target_values(following, next_actions) - ent_coef * next_log_probs[:, None]
            targets = self._backup(rewards, dones, discounts, later)
        critic_loss = self._critic_loss(self.critic(observations, actions), targets)
        self.critic.optimizer.minimize(critic_loss)
        actor_loss = (ent_coef * log_probs[:, None] - self._value(self.critic(observations, own_actions))).mean()
        self.actor.optimizer.minimize(actor_loss)
        if not tuned:
            return figures(ent_coef, actor_loss, critic_loss)
        ent_coef_loss = -(self.log_ent_coef * (log_probs.detach() + self.target_entropy)).mean()
        self.ent_coef_optimizer.minimize(ent_coef_loss)
        return figures(ent_coef, actor_loss, critic_loss, ent_coef_loss)

    def _target_values(self, observations: Any, actions: Tensor) -> Tensor:
        return _least(self.critic_target(observations, actions))

    def _critic_loss(self, predictions: Any, targets: Tensor) -> Tensor:
        return 0.5 * _squared_errors(predictions, targets)

    def _value(self, predictions: Any) -> Tensor:
        return _least(predictions)


class FastTQC(FastSAC):
    def _target_values(self, observations: Any, actions: Tensor) -> Tensor:
        kept = self.critic.quantiles_total - self.top_quantiles_to_drop_per_net * self.critic.n_critics
        quantiles = self.critic_target(observations, actions).flatten(1)
        # NumPy sorts ten times as fast as torch.
        each_time(lambda rows: rows.numpy().sort(), quantiles, changes=[quantiles])
        return quantiles[:, :kept]

    def _critic_loss(self, predictions: Any, targets: Tensor) -> Tensor:
        return quantile_huber_loss(predictions, targets)

    def _value(self, predictions: Any) -> Tensor:
        return predictions.flatten(1).mean(1, keepdim=True)
