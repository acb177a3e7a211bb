"""Turns settings into the arguments of SB3's constructors."""

from pkgutil import resolve_name
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, CombinedExtractor

from rlcli.algorithms.extractors import extractor_of, is_installed
from rlcli.algorithms.learner import Blueprint
from rlcli.algorithms.networks import ACTIVATIONS
from rlcli.environments.formats import HIDDEN

_OPTIMIZERS = {
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
    "rmsprop": torch.optim.RMSprop,
    "rmsprop_tf_like": RMSpropTFLike,
    "sgd": torch.optim.SGD,
}


def _without_hidden_state(stock: Any) -> type:
    class Extractor(stock):
        def __init__(self, space: Any, **keywords: Any) -> None:
            super().__init__(spaces.Dict([pair for pair in space.items() if pair[0] != HIDDEN]), **keywords)

        def forward(self, observations: dict[str, torch.Tensor]) -> torch.Tensor:
            return super().forward({key: part for key, part in observations.items() if key != HIDDEN})

    return Extractor


def policy_arguments(blueprint: Blueprint) -> dict[str, Any]:
    arguments = blueprint.settings.policy_kwargs.model_dump(exclude_none=True)
    arguments["activation_fn"] = getattr(torch.nn, ACTIVATIONS[arguments["activation_fn"]])
    if "optimizer_class" in arguments or "optimizer_kwargs" in arguments:
        # Unless a class is named, A2C and QRDQN replace the optimizer's arguments with their own.
        arguments["optimizer_class"] = _OPTIMIZERS[arguments.get("optimizer_class", "adam")]
    if is_installed(network := blueprint.settings.policy_kwargs):
        arguments["features_extractor_kwargs"] = {"settings": (settings := extractor_of(network))}
        arguments["features_extractor_class"] = resolve_name(settings.module)
    elif dotted := arguments.get("features_extractor_class"):
        arguments["features_extractor_class"] = blueprint.imports.find_class(dotted, BaseFeaturesExtractor)
    if HIDDEN in getattr(blueprint.observation_space, "spaces", ()):
        arguments["features_extractor_class"] = _without_hidden_state(
            arguments.get("features_extractor_class", CombinedExtractor)
        )
    if blueprint.settings.policy == "LinearPolicy":
        del arguments["net_arch"], arguments["activation_fn"]
    return arguments
