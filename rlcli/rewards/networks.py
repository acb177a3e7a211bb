"""What every learned reward's network shares: its inputs, and the absorbing state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from rlcli.demonstrations.transitions import Transitions
from rlcli.environments.formats import ActionFormat, ObservationFormat, Part

_IMAGE_FEATURES = 64
# In standard deviations. A far outlier would otherwise be given an absurd reward.
_FARTHEST = 10.0


@dataclass(frozen=True)
class RewardBlueprint:
    settings: Any
    observations: ObservationFormat
    actions: ActionFormat
    # The learner's discount, or 1 if it has none.
    gamma: float


class Standardizer(nn.Module):
    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        for name, first in (("mean", torch.zeros(size)), ("variance", torch.ones(size)), ("count", torch.zeros(()))):
            self.register_buffer(name, first)

    def observe(self, rows: np.ndarray) -> None:
        self.count += len(rows)
        batch, share = self.mean.new_tensor(rows), len(rows) / self.count
        shift = batch.mean(0) - self.mean
        self.variance.lerp_(batch.var(0, correction=0) + (1 - share) * shift**2, share)
        self.mean += share * shift

    def forward(self, rows: Tensor) -> Tensor:
        return ((rows - self.mean) / (self.variance + 1e-8).sqrt()).clamp(-_FARTHEST, _FARTHEST)


class _OneHot(nn.Module):
    def __init__(self, space: spaces.Space[Any]) -> None:
        super().__init__()
        self.space = space

    def forward(self, rows: Tensor) -> Tensor:
        if isinstance(self.space, spaces.MultiBinary):
            return rows.float()
        sizes = np.reshape(getattr(self.space, "nvec", None) if self.space.shape else self.space.n, -1)  # type: ignore[attr-defined,arg-type]
        columns = [rows[:, index, None] == torch.arange(int(n), device=rows.device) for index, n in enumerate(sizes)]
        return torch.cat(columns, 1).float()


class _Image(nn.Module):
    """Halves the image until it is small, and keeps where things are."""

    def __init__(self, part: Part) -> None:
        super().__init__()
        (channels, height, width), layers = part.shape, list[nn.Module]()
        while min(height, width) > 6:
            layers += [nn.Conv2d(channels, 16, 4, 2, 1), nn.ReLU()]
            channels, height, width = 16, height // 2, width // 2
        self.layers = nn.Sequential(*layers, nn.Flatten(), nn.Linear(channels * height * width, _IMAGE_FEATURES))

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images.float() / 255 - 0.5)


class Encoder(nn.Module):
    """Turns the newest frame of an observation, and an action, into vectors of about unit size."""

    def __init__(self, observations: ObservationFormat, actions: ActionFormat) -> None:
        super().__init__()
        self.widths = {key: part.shape[0] for key, part in observations.parts.items()}
        self.parts, self.state_size = nn.ModuleList(), 0
        for part in observations.parts.values():
            size = _IMAGE_FEATURES if part.is_image else int(spaces.flatdim(part.space(1)))
            vector = Standardizer(size) if part.kind == "Box" else _OneHot(part.space(1))
            self.parts.append(_Image(part) if part.is_image else vector)
            self.state_size += size
        self.action_size = int(spaces.flatdim(actions.space()))
        self.action = Standardizer(self.action_size) if actions.kind == "Box" else _OneHot(actions.space())

    def observe(self, steps: Transitions) -> None:
        """Moves the means and deviations."""
        newest = [steps.observations[key][:, -width:] for key, width in self.widths.items()]
        for module, rows in zip([*self.parts, self.action], [*newest, steps.actions], strict=True):
            if isinstance(module, Standardizer):
                module.observe(rows)

    def state(self, observations: dict[str, Tensor]) -> Tensor:
        newest = (observations[key][:, -width:] for key, width in self.widths.items())
        return torch.cat([module(frame) for module, frame in zip(self.parts, newest, strict=True)], 1)


class RewardNetwork(nn.Module):
    """A subclass gives `value`. A state's last entry is 1 in the absorbing state, where all else is 0.

    A learner takes all that follows a termination to pay 0. So rewards are given relative to the absorbing state's,
    which changes no policy's rank, and their sign then neither pays for surviving nor for dying.
    """

    absorbs: Tensor
    # Whether `forward` is made of torch's operations alone, and so can be compiled and exported.
    traceable = True

    def __init__(self, blueprint: RewardBlueprint) -> None:
        super().__init__()
        self.encoder = Encoder(blueprint.observations, blueprint.actions)
        self.state_size, self.action_size = self.encoder.state_size + 1, self.encoder.action_size
        # Until an episode terminates, the absorbing state's value is untrained, and would only add noise.
        self.register_buffer("absorbs", torch.zeros(()))

    def value(self, state: Tensor, action: Tensor, next_state: Tensor) -> Tensor:
        """The reward that is saved, with one number for each row."""
        raise NotImplementedError

    def observe(self, steps: Transitions, absorbed: np.ndarray) -> None:
        """Call it with what the network is about to be trained on."""
        if not absorbed.all():
            self.encoder.observe(steps.take(~absorbed))
        if absorbed.any():
            self.absorbs.fill_(1)

    def encode(
        self, observations: Any, actions: Tensor, following: Any, terminated: Tensor, absorbed: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        now, after = absorbed.float()[:, None], (absorbed | terminated).float()[:, None]
        return (
            torch.cat([self.encoder.state(observations) * (1 - now), now], 1),
            self.encoder.action(actions) * (1 - now),
            torch.cat([self.encoder.state(following) * (1 - after), after], 1),
        )

    def relative(self, value: Callable[..., Tensor], *inputs: Any) -> Tensor:
        """A function of encoded steps, less what it gives in the absorbing state."""
        state, action, next_state = self.encode(*inputs, torch.zeros_like(inputs[-1]))  # type: ignore[call-arg]
        absorbing = torch.cat([state.new_zeros(1, self.state_size - 1), state.new_ones(1, 1)], 1)
        idle = action.new_zeros(1, self.action_size)
        return value(state, action, next_state) - self.absorbs * value(absorbing, idle, absorbing)

    def forward(self, *inputs: Any) -> Tensor:
        """From `Transitions.inputs`, as tensors."""
        return self.relative(self.value, *inputs)
