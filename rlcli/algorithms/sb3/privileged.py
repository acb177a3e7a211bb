"""SB3's policies with a critic that is told the drawn values.

The draws are added to the first layer of each critic, through weights that the policy's `state_dict` leaves out. So
what is saved, handed on and exported is the stock policy, and its actor has no way to read them.
"""

import inspect
from typing import Any

import torch
from gymnasium import spaces

from rlcli.environments.privileged import DRAWS

_WEIGHT = "draws_weight"


def with_privileged_critic(policy_class: Any, own_space: Any) -> type:
    """The class takes the observations of `own_space`, in a Dict that also holds the draws."""

    class Policy(policy_class):
        def __init__(self, space: Any, *arguments: Any, **keywords: Any) -> None:
            usual = inspect.signature(policy_class).parameters["features_extractor_class"].default
            extractor = _passing_over_draws(keywords.pop("features_extractor_class", usual), own_space)
            super().__init__(space, *arguments, features_extractor_class=extractor, **keywords)
            for owner, extractor, networks in _critics(self):
                for network in networks:
                    layer = next(part for part in network.modules() if isinstance(part, torch.nn.Linear))
                    weight = _inform(layer, extractor, space[DRAWS].shape[0])
                    if optimizer := getattr(owner, "optimizer", None):
                        optimizer.param_groups[0]["params"].append(weight)

    return Policy


def privileged_weights(policy: torch.nn.Module) -> list[torch.nn.Parameter]:
    return [weight for name, weight in policy.named_parameters() if name.endswith(_WEIGHT)]


def _passing_over_draws(stock: Any, own_space: Any) -> type:
    class Extractor(stock):
        def __init__(self, _: Any, **keywords: Any) -> None:
            super().__init__(own_space, **keywords)

        def forward(self, observations: dict[str, torch.Tensor]) -> torch.Tensor:
            # A reward model asks about the actor alone, and brings none.
            self.draws = observations.get(DRAWS)
            own = {key: part for key, part in observations.items() if key != DRAWS}
            return super().forward(own if isinstance(own_space, spaces.Dict) else next(iter(own.values())))

    return Extractor


def _critics(policy: Any) -> list[tuple[Any, Any, list[torch.nn.Module]]]:
    """Whatever holds an optimizer, the extractor that runs just before the networks, and the networks."""
    if hasattr(policy, "critic_target"):
        return [(part, part.features_extractor, part.q_networks) for part in (policy.critic, policy.critic_target)]
    return [
        (policy, policy.vf_features_extractor, [torch.nn.Sequential(policy.mlp_extractor.value_net, policy.value_net)])
    ]


def _inform(layer: torch.nn.Linear, extractor: Any, size: int) -> torch.nn.Parameter:
    layer.register_parameter(_WEIGHT, weight := torch.nn.Parameter(torch.zeros(layer.out_features, size)))
    layer.register_forward_hook(lambda _, __, output: output + torch.nn.functional.linear(extractor.draws, weight))
    layer.register_state_dict_post_hook(_leave_out)
    layer.register_load_state_dict_pre_hook(_keep)
    return weight


def _leave_out(_: Any, state: dict[str, Any], prefix: str, *__: Any) -> None:
    del state[prefix + _WEIGHT]


def _keep(layer: Any, state: dict[str, Any], prefix: str, *_: Any) -> None:
    state[prefix + _WEIGHT] = getattr(layer, _WEIGHT).detach().clone()
