"""The updates of A2C and PPO."""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.utils import explained_variance
from torch import Tensor
from torch.nn.functional import mse_loss

from rlcli.algorithms.fast.model import Updating, compiled, figures
from rlcli.algorithms.fast.rollouts import FastRollouts, masking

# SB3 ends an update early at this multiple of `target_kl`.
_KL_MARGIN = 1.5


class _PolicyGradient(FastRollouts, Updating):
    def _evaluate(self, observations: Any, actions: Tensor, masks: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """The values, the actions' log-probabilities, and the entropy loss."""
        self.policy.set_training_mode(True)
        if isinstance(self.action_space, spaces.Discrete):
            actions = actions.long().flatten()
        values, log_probs, entropy = self.policy.evaluate_actions(observations, actions, **masking(masks))
        return values.flatten(), log_probs, log_probs.mean() if entropy is None else -entropy.mean()

    def _standardized(self, advantages: Tensor) -> Tensor:
        if not self.normalize_advantage or len(advantages) == 1:
            return advantages
        return (advantages - advantages.mean()) / (advantages.std() + 1e-8)

    def late_figures(self) -> dict[str, Any]:
        """Those that are worked out only when they are logged."""
        buffer = self.rollout_buffer
        if not buffer.full:
            return {}
        spread = {"train/std": self.policy.log_std.exp().mean().item()} if hasattr(self.policy, "log_std") else {}
        return {
            "train/explained_variance": explained_variance(buffer.values.flatten(), buffer.returns.flatten())
        } | spread


class FastA2C(_PolicyGradient):
    def train(self) -> None:
        self._update_learning_rate(self._optimizers)
        batch = next(self.rollout_buffer.get())
        losses = self._update(batch.observations, batch.actions, batch.advantages, batch.returns, float(self.ent_coef))
        self._n_updates += 1
        self._record(n_updates=self._n_updates)
        self._record_means(("entropy_loss", "policy_loss", "value_loss"), [losses])

    @compiled
    def _update(
        self, observations: Any, actions: Tensor, advantages: Tensor, returns: Tensor, ent_coef: Tensor
    ) -> Tensor:
        values, log_probs, entropy_loss = self._evaluate(observations, actions, None)
        policy_loss = -(self._standardized(advantages) * log_probs).mean()
        value_loss = mse_loss(values, returns)
        loss = policy_loss + ent_coef * entropy_loss + self.vf_coef * value_loss
        self.policy.optimizer.minimize(loss, self.max_grad_norm)
        return figures(entropy_loss, policy_loss, value_loss)


class FastPPO(_PolicyGradient):
    def train(self) -> None:
        self._update_learning_rate(self._optimizers)
        clips = {"clip_range": self.clip_range, "clip_range_vf": self.clip_range_vf}
        clips = {name: float(clip(self._current_progress_remaining)) for name, clip in clips.items() if clip}
        scheduled, rows, too_far = clips | {"ent_coef": float(self.ent_coef)}, list[Any](), False
        for _ in range(self.n_epochs):
            epoch_start = len(rows)
            for batch in self.rollout_buffer.get(self.batch_size):
                rows.append(self._update(scheduled, *batch))
                if too_far := self.target_kl and rows[-1][-1]:
                    break
            self._n_updates += 1
            if too_far:
                break
        self._record_means(("entropy_loss", "policy_gradient_loss", "value_loss", "approx_kl", "clip_fraction"), rows)
        last_kl = sum(row[3] for row in rows[epoch_start:]) / (len(rows) - epoch_start)
        self._record(approx_kl=last_kl, loss=rows[-1][5], n_updates=self._n_updates, **clips)

    @compiled
    def _update(self, scheduled: dict[str, Tensor], observations: Any, actions: Tensor, *batch: Tensor) -> Tensor:
        old_values, old_log_probs, advantages, returns, *masks = batch
        values, log_probs, entropy_loss = self._evaluate(observations, actions, masks[0] if masks else None)
        advantages, clip = self._standardized(advantages), scheduled["clip_range"]
        log_ratios = log_probs - old_log_probs
        ratios = log_ratios.exp()
        policy_loss = -torch.min(advantages * ratios, advantages * ratios.clamp(1 - clip, 1 + clip)).mean()
        if (value_clip := scheduled.get("clip_range_vf")) is not None:
            values = old_values + (values - old_values).clamp(-value_clip, value_clip)
        value_loss = mse_loss(values, returns)
        loss = policy_loss + scheduled["ent_coef"] * entropy_loss + self.vf_coef * value_loss
        kl = (ratios - 1 - log_ratios).mean()
        too_far = kl > _KL_MARGIN * (self.target_kl or torch.inf)
        clipped = ((ratios - 1).abs() > clip).float().mean()
        self.policy.optimizer.minimize(loss, self.max_grad_norm, unless=too_far)
        return figures(entropy_loss, policy_loss, value_loss, kl, clipped, loss, too_far.float())
