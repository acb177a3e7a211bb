"""TRPO on SB3's rollouts, which bring GAE and the bootstrap at time limits."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
import sb3_contrib
import torch
from gymnasium import spaces
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import explained_variance
from torch import Tensor

from rlcli.plugin.learning import Engine, FastRollouts, Optimizer, SB3Learner
from rlcli_plugins.trpo.settings import TRPO
from rlcli_plugins.trpo.steps import PolicyStep, ValueStep, outputs_of

_FOR_SB3 = ("policy", "learning_rate", "n_steps", "gamma", "gae_lambda", "use_sde", "sde_sample_freq", "policy_kwargs")


def _behind(outputs: Sequence[Tensor], candidates: Sequence[Tensor]) -> list[Tensor]:
    gradients = torch.autograd.grad([output.sum() for output in outputs], candidates, allow_unused=True)
    return [parameter for parameter, gradient in zip(candidates, gradients, strict=True) if gradient is not None]


def actor_and_critic(policy: Any) -> tuple[list[Tensor], list[Tensor]]:
    """Layers that they share count as the actor's, or fitting values would carry the policy past its bound."""
    space = policy.observation_space
    blank = {key: torch.zeros(1, *part.shape, device=policy.device) for key, part in _parts(space).items()}
    example = blank if isinstance(space, spaces.Dict) else blank[""]
    policy.set_training_mode(False)
    trained = [parameter for parameter in policy.parameters() if parameter.requires_grad]
    actor = _behind(outputs_of(policy.get_distribution(example)), trained)
    return actor, _behind([policy.predict_values(example)], [p for p in trained if not any(p is own for own in actor)])


def _parts(space: Any) -> dict[str, Any]:
    return space.spaces if isinstance(space, spaces.Dict) else {"": space}


class TrustRegion(OnPolicyAlgorithm):
    policy_aliases = sb3_contrib.TRPO.policy_aliases
    engine: Engine

    def __init__(self, settings: TRPO, **arguments: Any) -> None:
        super().__init__(ent_coef=0.0, vf_coef=0.0, max_grad_norm=0.0, **arguments)
        self.settings = settings
        self._setup_model()
        self.rollout_buffer.to_torch = lambda array, copy=True: array  # type: ignore[method-assign,assignment,return-value]
        actor, critic = actor_and_critic(self.policy)
        self.policy.optimizer = self.optimizer = Optimizer(self.policy.optimizer, critic)  # type: ignore[assignment]
        self.policy_step = PolicyStep(self.policy, actor, settings, self.engine)
        self.value_step = ValueStep(self._values, critic, settings, self.engine)
        self.adam_step = self.engine.compile(self._adam_step)

    def train(self) -> None:
        self.policy.set_training_mode(True)
        buffer = self.rollout_buffer
        rollout: Any = next(buffer.get())
        actions = rollout.actions
        if isinstance(self.action_space, spaces.Discrete):
            actions = actions.astype(np.int64).flatten()
        sample = (rollout.observations, actions, rollout.old_log_prob, rollout.advantages)
        figures = self.policy_step(
            *(_rows(part, slice(None, None, self.settings.sub_sampling_factor)) for part in sample)
        )
        if self.settings.value_fit == "adam":
            figures["value_loss"] = self._fit_values_by_adam(rollout.observations, rollout.returns)
        else:
            figures["value_loss"] = self.value_step(rollout.observations, rollout.returns)
        self._n_updates += 1
        figures["explained_variance"] = explained_variance(buffer.values.flatten(), buffer.returns.flatten())
        if hasattr(self.policy, "log_std"):
            figures["std"] = self.policy.log_std.exp().mean().item()
        for name, value in (figures | {"n_updates": self._n_updates}).items():
            self.logger.record(f"train/{name}", value)

    def _values(self, observations: Any) -> Tensor:
        return self.policy.predict_values(observations).flatten()

    def _fit_values_by_adam(self, observations: Any, returns: np.ndarray) -> float:
        self._update_learning_rate(self.policy.optimizer)
        losses, size = [], self.settings.batch_size
        for _ in range(self.settings.n_critic_updates):
            for rows in np.split(np.random.permutation(len(returns)), range(size, len(returns), size)):
                losses.append(self.adam_step(_rows(observations, rows), returns[rows]).item())
        return fmean(losses)

    def _adam_step(self, observations: Any, returns: Tensor) -> Tensor:
        loss = torch.nn.functional.mse_loss(self._values(observations), returns)
        self.optimizer.minimize(loss)
        return loss


def _rows(part: Any, rows: Any) -> Any:
    return {key: value[rows] for key, value in part.items()} if isinstance(part, dict) else part[rows]


class TRPOLearner(SB3Learner):
    algorithm = TrustRegion
    stock_algorithm = sb3_contrib.TRPO
    fast_overrides = FastRollouts

    def arguments(self) -> dict[str, Any]:
        arguments = super().arguments()
        return {key: arguments[key] for key in _FOR_SB3} | {"settings": self.setup.blueprint.settings}
