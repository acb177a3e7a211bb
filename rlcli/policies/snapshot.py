"""A policy at one moment: its card, its weights, its own normalization and any learned reward, in one file."""

from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors.torch import load_file, save

from rlcli.algorithms.learner import Actor, Blueprint, Tensors
from rlcli.environments.normalization import Statistics
from rlcli.policies.card import METADATA_KEY, PolicyCard, read_card
from rlcli.trust import Imports

_ACTOR, _NORMALIZER, _REWARD, _SHARES = "actor.", "normalizer.", "reward.", "shares"


def _weights(module: torch.nn.Module | None) -> Tensors:
    tensors = module.state_dict() if module else {}
    return {name: value.to("cpu", copy=True).contiguous() for name, value in tensors.items()}


def _under(prefix: str, tensors: Tensors) -> Tensors:
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}


@dataclass
class Member:
    """One of the policies of a mixture."""

    weights: Tensors
    statistics: Statistics
    share: float = 1.0

    @classmethod
    def among(cls, tensors: Tensors, prefix: str = "", share: float = 1.0) -> "Member":
        statistics = {name: value.numpy() for name, value in _under(prefix + _NORMALIZER, tensors).items()}
        return cls(_under(prefix + _ACTOR, tensors), statistics, share)

    def tensors(self, prefix: str = "") -> Tensors:
        # Copies, since a file cannot hold one tensor twice.
        tensors = {prefix + _ACTOR + name: value.clone() if prefix else value for name, value in self.weights.items()}
        return tensors | {prefix + _NORMALIZER + name: torch.tensor(value) for name, value in self.statistics.items()}


@dataclass
class Snapshot:
    card: PolicyCard
    weights: Tensors
    statistics: Statistics
    reward: Tensors
    # If there is one, each episode is played by one of these, and `weights` are only for a later stage to start from.
    mixture: list[Member] = field(default_factory=list)

    @classmethod
    def take(cls, card: PolicyCard, actor: Actor, statistics: Statistics, reward: torch.nn.Module | None) -> "Snapshot":
        return cls(card, _weights(actor), statistics, _weights(reward))

    @classmethod
    def read(cls, path: Path) -> "Snapshot":
        card, tensors = read_card(path), load_file(path)
        own, shares = Member.among(tensors), tensors[_SHARES].tolist() if _SHARES in tensors else []
        mixture = [Member.among(tensors, f"member.{index}.", share) for index, share in enumerate(shares)]
        return cls(card, own.weights, own.statistics, _under(_REWARD, tensors), mixture)

    def write(self, path: Path) -> None:
        tensors = Member(self.weights, self.statistics).tensors()
        for index, member in enumerate(self.mixture):
            tensors |= member.tensors(f"member.{index}.")
        if self.mixture:
            tensors[_SHARES] = torch.tensor([member.share for member in self.mixture], dtype=torch.float64)
        tensors |= {_REWARD + name: value for name, value in self.reward.items()}
        path.write_bytes(save(tensors, {METADATA_KEY: self.card.model_dump_json()}))

    def blueprint(self, imports: Imports) -> Blueprint:
        return Blueprint(self.card.settings(), self.card.observations.space(), self.card.actions.space(), imports)
