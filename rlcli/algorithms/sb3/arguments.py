"""Turns settings into the arguments of SB3's constructors."""

from typing import Any

import torch
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from rlcli.algorithms.learner import Blueprint
from rlcli.algorithms.networks import ACTIVATIONS

_OPTIMIZERS = {
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
    "rmsprop": torch.optim.RMSprop,
    "rmsprop_tf_like": RMSpropTFLike,
    "sgd": torch.optim.SGD,
}


def policy_arguments(blueprint: Blueprint) -> dict[str, Any]:
    arguments = blueprint.settings.policy_kwargs.model_dump(exclude_none=True)
    arguments["activation_fn"] = getattr(torch.nn, ACTIVATIONS[arguments["activation_fn"]])
    if "optimizer_class" in arguments or "optimizer_kwargs" in arguments:
        # Unless a class is named, A2C and QRDQN replace the optimizer's arguments with their own.
        arguments["optimizer_class"] = _OPTIMIZERS[arguments.get("optimizer_class", "adam")]
    if dotted := arguments.get("features_extractor_class"):
        arguments["features_extractor_class"] = blueprint.imports.find_class(dotted, BaseFeaturesExtractor)
    if blueprint.settings.policy == "LinearPolicy":
        del arguments["net_arch"], arguments["activation_fn"]
    return arguments
