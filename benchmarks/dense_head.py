"""The spatial softmax's convolutions, with a dense layer in the place of its points."""

from typing import Any

import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn


class DenseHead(BaseFeaturesExtractor):
    def __init__(self, space: Any, width: int = 64) -> None:
        super().__init__(space, width + space["joints"].shape[0])
        convolutions = nn.Conv2d(3, 8, 5, 2, 2), nn.Conv2d(8, 8, 3, 1, 1), nn.Conv2d(8, 8, 3, 1, 1)
        maps = [part for layer in convolutions for part in (layer, nn.ReLU())]
        self.layers = nn.Sequential(*maps, nn.Flatten(), nn.Linear(8 * 32 * 32, width), nn.ReLU())

    def forward(self, observations: dict[str, torch.Tensor]) -> torch.Tensor:
        images = observations["pixels"]
        return torch.cat([self.layers(4 * (images - images.mean((2, 3), keepdim=True))), observations["joints"]], 1)
