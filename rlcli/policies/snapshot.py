"""A policy at one moment: its card, its weights, its own normalization and any learned reward, in one file."""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save

from rlcli.algorithms.learner import Actor, Blueprint, Tensors
from rlcli.environments.normalization import Statistics
from rlcli.policies.card import METADATA_KEY, PolicyCard, read_card
from rlcli.trust import Imports

_ACTOR, _NORMALIZER, _REWARD = "actor.", "normalizer.", "reward."


def _weights(module: torch.nn.Module | None) -> Tensors:
    tensors = module.state_dict() if module else {}
    return {name: value.to("cpu", copy=True).contiguous() for name, value in tensors.items()}


@dataclass
class Snapshot:
    card: PolicyCard
    weights: Tensors
    statistics: Statistics
    reward: Tensors

    @classmethod
    def take(cls, card: PolicyCard, actor: Actor, statistics: Statistics, reward: torch.nn.Module | None) -> "Snapshot":
        return cls(card, _weights(actor), statistics, _weights(reward))

    @classmethod
    def read(cls, path: Path) -> "Snapshot":
        card, tensors = read_card(path), load_file(path)
        weights, statistics, reward = (
            {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}
            for prefix in (_ACTOR, _NORMALIZER, _REWARD)
        )
        return cls(card, weights, {name: value.numpy() for name, value in statistics.items()}, reward)

    def write(self, path: Path) -> None:
        tensors = {_ACTOR + name: value for name, value in self.weights.items()}
        tensors |= {_NORMALIZER + name: torch.from_numpy(value) for name, value in self.statistics.items()}
        tensors |= {_REWARD + name: value for name, value in self.reward.items()}
        path.write_bytes(save(tensors, {METADATA_KEY: self.card.model_dump_json()}))

    def blueprint(self, imports: Imports) -> Blueprint:
        return Blueprint(self.card.settings(), self.card.observations.space(), self.card.actions.space(), imports)
