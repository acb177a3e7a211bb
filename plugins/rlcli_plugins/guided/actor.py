"""A controller for each condition, as one policy."""

from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from rlcli.plugin import extractor_of
from rlcli.plugin.learning import Blueprint, TableActor, bounded_normal
from rlcli_plugins.guided.regression import Conditional


class StateReader(nn.Module):
    """Joins the parts of an observation. An image gives its feature points, if there is an extractor, or nothing."""

    def __init__(self, space: Any, extractor: Any = None) -> None:
        super().__init__()
        self.extractor, self.sizes = extractor, {}
        parts: Any = space.spaces if isinstance(space, spaces.Dict) else {"obs": space}
        for key, part in parts.items():
            self.sizes[key] = part.shape[0] if len(part.shape) == 1 else 2 * len(extractor.kept) if extractor else 0

    def forward(self, observation: Any) -> Tensor:
        parts = observation if isinstance(observation, dict) else {"obs": observation}
        read = [parts[key] for key, size in self.sizes.items() if size]
        return torch.cat([x if x.dim() == 2 else self.extractor.feature_points(x / 255).flatten(1) for x in read], 1)


class Controllers(TableActor):
    """An episode is played by the controller whose start is nearest. Past its last step, that is repeated."""

    takes_points = True
    starts: Tensor
    gains: Tensor
    offsets: Tensor
    # Of the covariances.
    roots: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        space, network = blueprint.observation_space, blueprint.settings.policy_kwargs
        settings = extractor_of(network) if network.features_extractor_class else None
        self.reader = StateReader(space, settings and resolve_name(settings.module)(space, settings))
        action: Any = blueprint.action_space
        self.limits = [action.low.tolist(), action.high.tolist()]
        size, count = sum(self.reader.sizes.values()), len(action.low)
        idle = Conditional(np.zeros((1, count, size)), (action.high + action.low)[None] / 2, np.eye(count)[None])
        self.take(np.zeros((1, size)), [idle])

    def take(self, starts: np.ndarray, controllers: list[Conditional]) -> None:
        gains, offsets, covariances = zip(*controllers, strict=True)
        self.keep(starts=starts, gains=gains, offsets=offsets, roots=np.linalg.cholesky(covariances))

    def initial_memory(self) -> dict[str, Tensor]:
        return {"step": torch.zeros(1, 1), "condition": torch.zeros(1, 1)}

    def _nearest(self, states: Tensor) -> Tensor:
        return (states[:, None] - self.starts).square().sum(2).argmin(1)

    def _normal(self, states: Tensor, conditions: Tensor, times: Tensor) -> tuple[Tensor, Tensor]:
        which = conditions, times.clamp(0, self.gains.shape[1] - 1)
        return (self.gains[which] * states[:, None]).sum(2) + self.offsets[which], self.roots[which]

    def forward(self, observation: Any, memory: Any, mask: Any, deterministic: bool) -> tuple[Tensor, Any]:
        states, times = self.reader(observation), memory["step"][:, 0].long()
        conditions = torch.where(times == 0, self._nearest(states), memory["condition"][:, 0].long())
        actions, roots = self._normal(states, conditions, times)
        if not deterministic:
            actions = actions + (roots * torch.randn_like(actions)[:, None]).sum(2)
        return actions, {"step": memory["step"] + 1, "condition": conditions[:, None].float()}

    def episode_log_prob(self, observation: Any, action: Tensor, times: Tensor) -> Tensor:
        states = self.reader(observation)
        means, roots = self._normal(states, self._nearest(states[torch.arange(len(times)) - times]), times)
        low, high = action.new_tensor(self.limits)
        # Each entry is normal, given those before it. One that was clipped counts there as its likeliest draw.
        errors = torch.where(action == means.clamp(low, high), 0, action - means)
        draws = torch.linalg.solve_triangular(roots, errors[..., None], upper=False)
        given = means + (roots.tril(-1) @ draws)[..., 0]
        return bounded_normal(action, given, roots.diagonal(0, 1, 2), low, high, squashed=False)
