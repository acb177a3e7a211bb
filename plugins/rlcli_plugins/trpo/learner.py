"""TRPO on SB3's rollouts, which bring GAE and the bootstrap at time limits."""

from typing import Any

import sb3_contrib
import torch
from gymnasium import spaces
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import explained_variance

from rlcli.plugin.learning import SB3Learner
from rlcli_plugins.trpo.settings import TRPO
from rlcli_plugins.trpo.steps import parameters_behind, policy_step, trust_region_value_step

_FOR_SB3 = ("policy", "learning_rate", "n_steps", "gamma", "gae_lambda", "use_sde", "sde_sample_freq", "policy_kwargs")


class TrustRegion(OnPolicyAlgorithm):
    policy_aliases = sb3_contrib.TRPO.policy_aliases

    def __init__(self, settings: TRPO, **arguments: Any) -> None:
        super().__init__(ent_coef=0.0, vf_coef=0.0, max_grad_norm=0.0, **arguments)
        self.settings = settings
        self._setup_model()

    def train(self) -> None:
        self.policy.set_training_mode(True)
        rollout = next(self.rollout_buffer.get())
        sample = _rows(rollout, slice(None, None, self.settings.sub_sampling_factor))
        if isinstance(self.action_space, spaces.Discrete):
            sample = sample._replace(actions=sample.actions.long().flatten())
        actor, figures = policy_step(self.policy, sample, self.settings)
        # Layers that the actor shares stay as they are, or fitting values would carry the policy past its bound.
        others = [p for p in self.policy.parameters() if p.requires_grad and not any(p is own for own in actor)]
        critic = parameters_behind(self._values(_rows(rollout, slice(2))).sum(), others)
        if self.settings.value_fit == "adam":
            figures["value_loss"] = self._fit_values_by_adam(critic)
        else:
            figures["value_loss"] = trust_region_value_step(
                lambda: self._values(rollout), critic, rollout.returns, self.settings
            )
        self._n_updates += 1
        buffer = self.rollout_buffer
        figures["explained_variance"] = explained_variance(buffer.values.flatten(), buffer.returns.flatten())
        if hasattr(self.policy, "log_std"):
            figures["std"] = self.policy.log_std.exp().mean().item()
        for name, value in (figures | {"n_updates": self._n_updates}).items():
            self.logger.record(f"train/{name}", value)

    def _values(self, batch: Any) -> torch.Tensor:
        return self.policy.predict_values(batch.observations).flatten()

    def _fit_values_by_adam(self, critic: list[torch.Tensor]) -> float:
        optimizer, losses = self.policy.optimizer, []
        self._update_learning_rate(optimizer)
        for _ in range(self.settings.n_critic_updates):
            for batch in self.rollout_buffer.get(self.settings.batch_size):
                loss = torch.nn.functional.mse_loss(self._values(batch), batch.returns)
                optimizer.zero_grad()
                loss.backward(inputs=critic)
                optimizer.step()
                losses.append(loss.item())
        return sum(losses) / len(losses)


def _rows(batch: Any, rows: slice) -> Any:
    return type(batch)(
        *({k: v[rows] for k, v in part.items()} if isinstance(part, dict) else part[rows] for part in batch)
    )


class TRPOLearner(SB3Learner):
    algorithm = TrustRegion
    stock_algorithm = sb3_contrib.TRPO

    def arguments(self) -> dict[str, Any]:
        arguments = super().arguments()
        return {key: arguments[key] for key in _FOR_SB3} | {"settings": self.setup.blueprint.settings}
