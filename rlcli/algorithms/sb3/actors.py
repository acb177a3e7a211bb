"""SB3's policies as actors that can be exported."""

from typing import Any

import torch
from gymnasium import spaces

from rlcli.algorithms.densities import bounded_normal
from rlcli.algorithms.learner import Actor, Tensors


def unsquashed(actions: torch.Tensor, low: torch.Tensor, high: torch.Tensor) -> torch.Tensor:
    return low + 0.5 * (actions + 1.0) * (high - low)


class SB3Actor(Actor):
    low: torch.Tensor
    high: torch.Tensor

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy = policy
        self.squashed = isinstance(policy.action_space, spaces.Box) and policy.squash_output
        if self.squashed:
            # Buffers, so that they go to the actor's device. They are no part of its weights.
            for name in ("low", "high"):
                bound = torch.tensor(getattr(policy.action_space, name), device=policy.device)
                self.register_buffer(name, bound, persistent=False)

    def forward(
        self, observation: torch.Tensor | Tensors, memory: Tensors, mask: torch.Tensor | None, deterministic: bool
    ) -> tuple[torch.Tensor, Tensors]:
        explorer = getattr(self.policy, "actor", self.policy)
        if not deterministic and getattr(explorer, "use_sde", False):
            explorer.reset_noise()
        action, memory = self.choose(observation, memory, mask, deterministic)
        if self.squashed:
            action = unsquashed(action, self.low, self.high)
        return action, memory

    def choose(self, observation: Any, memory: Tensors, mask: Any, deterministic: bool) -> tuple[torch.Tensor, Tensors]:
        return self.policy._predict(observation, deterministic=deterministic), memory

    def log_prob(self, observation: Any, action: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor | None]:
        policy, space = self.policy, self.policy.action_space
        if hasattr(policy, "q_net"):
            return policy.q_net(observation).log_softmax(1).gather(1, action.long())[:, 0], None
        if not isinstance(space, spaces.Box):
            choices = policy.get_distribution(observation)
            return choices.log_prob(action[:, 0] if isinstance(space, spaces.Discrete) else action), choices.entropy()
        low, high = action.new_tensor(space.low.tolist()), action.new_tensor(space.high.tolist())
        if hasattr(policy, "actor_target"):
            # As a Gaussian of unit variance, less a constant.
            return -(2 * (action - low) / (high - low) - 1 - policy.actor(observation)).square().sum(1) / 2, None
        if hasattr(policy, "actor"):
            mean, log_std, more = policy.actor.get_action_dist_params(observation)
            gaussian = policy.actor.action_dist.proba_distribution(mean, log_std, **more)
        else:
            gaussian = policy.get_distribution(observation)
        normal = gaussian.distribution
        return bounded_normal(action, normal.loc, normal.scale, low, high, self.squashed), gaussian.entropy()


class MaskedActor(SB3Actor):
    def choose(self, observation: Any, memory: Tensors, mask: Any, deterministic: bool) -> tuple[torch.Tensor, Tensors]:
        policy, space = self.policy, self.policy.action_space
        features = policy.extract_features(observation)
        features = features if policy.share_features_extractor else features[0]
        logits = policy.action_net(policy.mlp_extractor.forward_actor(features)).masked_fill(~mask, -1e30)
        sizes = [int(space.n)] if isinstance(space, spaces.Discrete) else policy.action_dist.action_dims
        choices = [
            part.argmax(1) if deterministic else torch.multinomial(part.softmax(1), 1)[:, 0]
            for part in logits.split([int(size) for size in sizes], dim=1)
        ]
        return torch.stack(choices, dim=1), memory


class RecurrentActor(SB3Actor):
    def initial_memory(self) -> Tensors:
        lstm = self.policy.lstm_actor
        return {name: torch.zeros(1, lstm.num_layers, lstm.hidden_size) for name in ("hidden", "cell")}

    def choose(self, observation: Any, memory: Tensors, mask: Any, deterministic: bool) -> tuple[torch.Tensor, Tensors]:
        policy = self.policy
        features = policy.extract_features(observation)
        features = features if policy.share_features_extractor else features[0]
        # One step of each layer, as cells: a traced nn.LSTM fixes the batch size.
        hidden, cell = [], []
        for layer, weights in enumerate(policy.lstm_actor.all_weights):
            state = (memory["hidden"][:, layer], memory["cell"][:, layer])
            features, next_cell = _lstm_step(features, *state, *weights)
            hidden.append(features)
            cell.append(next_cell)
        distribution = policy._get_action_dist_from_latent(policy.mlp_extractor.forward_actor(features))
        memory = {"hidden": torch.stack(hidden, dim=1), "cell": torch.stack(cell, dim=1)}
        return distribution.get_actions(deterministic=deterministic), memory


def _lstm_step(
    features: torch.Tensor, hidden: torch.Tensor, cell: torch.Tensor, *weights: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    input_weight, hidden_weight, input_bias, hidden_bias = weights
    linear = torch.nn.functional.linear
    gates = linear(features, input_weight, input_bias) + linear(hidden, hidden_weight, hidden_bias)
    admit, forget, candidate, output = gates.chunk(4, dim=1)
    cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return output.sigmoid() * cell.tanh(), cell
