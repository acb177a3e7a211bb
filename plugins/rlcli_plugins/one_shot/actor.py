"""A policy whose memory holds a demonstration."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlcli.plugin import HIDDEN, InputError
from rlcli.plugin.learning import Blueprint, TableActor


def joined(parts: dict[str, Any]) -> Tensor:
    return torch.cat([torch.as_tensor(part).flatten(1) for key, part in parts.items() if key != HIDDEN], 1)


def _layers(*sizes: int) -> nn.Sequential:
    return nn.Sequential(*[part for pair in pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU())][:-1])


class Imitator(TableActor):
    middle: Tensor
    spread: Tensor
    # Demonstrations that it was not trained on, and the task of each.
    examples: Tensor
    example_tasks: Tensor

    compilable = True

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        settings, parts = blueprint.settings, blueprint.observation_space
        self.objects, self.frames = settings.objects, 1 if settings.objects else settings.frames
        self.size, widths = sum(part.shape[0] for key, part in parts.items() if key != HIDDEN), settings.net_arch  # type: ignore[attr-defined]
        if objects := self.objects:
            inputs = self.size - (objects.count - 1) * objects.size
            self.chooser = _layers(inputs, *widths, 1)
        else:
            self.reader, inputs = nn.LSTMCell(self.size, widths[0]), self.size + widths[0]
        self.control = _layers(inputs, *widths, *blueprint.action_space.shape or ())
        self.keep(middle=np.zeros(self.size), spread=np.ones(self.size), examples=[], example_tasks=[])

    def kept_frames(self, length: Any) -> Any:
        """Of demonstrations with that many observations, up to the last."""
        return (np.arange(1, self.frames + 1) * np.asarray(length)[..., None] - 1) // self.frames

    def initial_memory(self) -> dict[str, Tensor]:
        return {"demonstration": torch.zeros(1, self.frames, self.size)}

    def shown(self, observations: dict[str, np.ndarray]) -> dict[str, Tensor]:
        rows = joined(observations)
        return {"demonstration": rows[self.kept_frames(len(rows))][None]}

    def example(self, task: np.ndarray) -> dict[str, Tensor]:
        if not len(alike := (self.example_tasks == torch.as_tensor(task).float().flatten()).all(1).nonzero()):
            raise InputError(
                f"The run kept no demonstration of the task {task.tolist()}. Give one with --demonstration."
            )
        return {"demonstration": self.examples[alike[np.random.randint(len(alike))]]}

    def _apart(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """The objects, and all else."""
        first, last = self.objects.first, self.objects.first + self.objects.count * self.objects.size
        return states[:, first:last].unflatten(1, (self.objects.count, -1)), torch.cat(
            [states[:, :first], states[:, last:]], 1
        )

    def act(self, states: Tensor, demonstrations: Tensor) -> Tensor:
        states, demonstrations = (states - self.middle) / self.spread, (demonstrations - self.middle) / self.spread
        if self.objects:
            (then, around), (objects, others) = self._apart(demonstrations[:, -1]), self._apart(states)
            attention = self.chooser(torch.cat([then, around[:, None].expand(-1, self.objects.count, -1)], 2)).softmax(
                1
            )
            return self.control(torch.cat([(attention * objects).sum(1), others], 1))
        remembered = None
        for frame in demonstrations.unbind(1):
            remembered = self.reader(frame, remembered)
        return self.control(torch.cat([states, remembered[0]], 1))  # type: ignore[index]

    def forward(self, observation: Any, memory: Any, mask: Any, deterministic: bool) -> tuple[Tensor, Any]:
        return self.act(joined(observation), memory["demonstration"]), {name: x.clone() for name, x in memory.items()}
