"""A policy at one moment: its card, its weights and its own normalization, in one file."""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save

from rlcli.algorithms.learner import Actor, Blueprint, Tensors
from rlcli.environments.normalization import Statistics
from rlcli.policies.card import METADATA_KEY, PolicyCard, read_card
from rlcli.trust import Imports

_ACTOR, _NORMALIZER = "actor.", "normalizer."


@dataclass
class Snapshot:
    card: PolicyCard
    weights: Tensors
    statistics: Statistics

    @classmethod
    def take(cls, card: PolicyCard, actor: Actor, statistics: Statistics) -> "Snapshot":
        weights = {name: value.to("cpu", copy=True).contiguous() for name, value in actor.state_dict().items()}
        return cls(card, weights, statistics)

    @classmethod
    def read(cls, path: Path) -> "Snapshot":
        card, tensors = read_card(path), load_file(path)
        return cls(
            card,
            {name.removeprefix(_ACTOR): value for name, value in tensors.items() if name.startswith(_ACTOR)},
            {name.removeprefix(_NORMALIZER): v.numpy() for name, v in tensors.items() if name.startswith(_NORMALIZER)},
        )

    def write(self, path: Path) -> None:
        tensors = {_ACTOR + name: value for name, value in self.weights.items()}
        tensors |= {_NORMALIZER + name: torch.from_numpy(value) for name, value in self.statistics.items()}
        path.write_bytes(save(tensors, {METADATA_KEY: self.card.model_dump_json()}))

    def blueprint(self, imports: Imports) -> Blueprint:
        return Blueprint(self.card.settings(), self.card.observations.space(), self.card.actions.space(), imports)
