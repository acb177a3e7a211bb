"""The spatial softmax (Levine, Finn, Darrell and Abbeel, 2016): where in a picture each learned feature is."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import get_flattened_obs_dim, is_image_space
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from rlcli.plugin.learning import Encoder, Resizing

_KERNELS, _STRIDES = (5, 3, 3), (2, 1, 1)
# What stands out from a picture's own mean colour is then of about unit size.
_CONTRAST = 4


def attention(images: Tensor, layers: Sequence[tuple[Tensor, Tensor]], log_sharpness: Tensor) -> Tensor:
    """For each point, a distribution over the pixels of its map."""
    maps = _CONTRAST * (images - images.mean((2, 3), keepdim=True))
    for (weight, bias), stride in zip(layers, _STRIDES, strict=True):
        maps = nn.functional.conv2d(maps, weight, bias, stride, weight.shape[-1] // 2).relu()
    return (maps * log_sharpness.exp()).flatten(2).softmax(2).reshape(maps.shape)


def expected_places(chances: Tensor) -> Tensor:
    """Across and then down, each from -1 to 1."""
    down, across = (torch.linspace(1 / n - 1, 1 - 1 / n, n, device=chances.device) for n in chances.shape[2:])
    return torch.stack([(chances.sum(2) * across).sum(2), (chances.sum(3) * down).sum(2)], 2)


class SpatialSoftmax(BaseFeaturesExtractor):
    """The points of the one image, and then any other parts as they are."""

    kept: Tensor

    def __init__(self, space: Any, settings: Any) -> None:
        parts: Any = dict(space.spaces) if isinstance(space, spaces.Dict) else {"": space}
        image = next(key for key, part in parts.items() if is_image_space(part))
        others = [key for key in parts if key != image]
        super().__init__(space, 2 * settings.points + sum(get_flattened_obs_dim(parts[key]) for key in others))
        self.image, self.others = image, others
        widths = pairwise([parts[image].shape[0], *settings.channels, settings.points])
        self.layers = nn.ModuleList(nn.Conv2d(*pair, kernel) for pair, kernel in zip(widths, _KERNELS, strict=True))
        self.log_sharpness = nn.Parameter(torch.ones(()))
        # A point that is pruned stays in the middle.
        self.register_buffer("kept", torch.ones(settings.points, 1))

    def attention(self, images: Tensor) -> Tensor:
        return attention(images, [(layer.weight, layer.bias) for layer in self.layers], self.log_sharpness)  # type: ignore[misc]

    def feature_points(self, images: Tensor) -> Tensor:
        return self.kept * expected_places(self.attention(images))

    def forward(self, observations: Any) -> Tensor:
        parts = observations if isinstance(observations, dict) else {"": observations}
        features = [self.feature_points(parts[self.image]), *(parts[key] for key in self.others)]
        return torch.cat([part.flatten(1) for part in features], 1)


class FrozenPoints(Resizing):
    """A copy of a policy's points, for a reward. It passes on points that a controller has already found."""

    log_sharpness: Tensor
    kept: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.keep(
            torch.float32,
            **dict.fromkeys(["log_sharpness", "kept", *(f"{x}_{n}" for x in ("weight", "bias") for n in range(3))], ()),
        )

    def copy(self, source: SpatialSoftmax) -> None:
        for name, value in source.state_dict().items():
            *_, number, kind = ["", *name.split(".")]
            self.register_buffer(f"{kind}_{number}" if number else kind, value.to(self.kept.device, copy=True))

    def forward(self, images: Tensor) -> Tensor:
        if images.dim() == 2:
            return images
        layers = [(self.get_buffer(f"weight_{number}"), self.get_buffer(f"bias_{number}")) for number in range(3)]
        return (self.kept * expected_places(attention(images / 255, layers, self.log_sharpness))).flatten(1)


class PointEncoder(Encoder):
    """For a reward's network: the image as a frozen copy of the policy's points."""

    def __init__(self, observations: Any, actions: Any, count: int) -> None:
        super().__init__(observations, actions)
        self.place, key = next((n, key) for n, (key, part) in enumerate(observations.parts.items()) if part.is_image)
        self.image = key
        self.state_size += 2 * count - self.parts[self.place].layers[-1].out_features  # type: ignore[index,union-attr]
        # Wide enough for the image's channels, or for the points in its place.
        self.parts[self.place], self.widths[key] = FrozenPoints(), max(2 * count, self.widths[key])

    @property
    def points(self) -> Any:
        return self.parts[self.place]
