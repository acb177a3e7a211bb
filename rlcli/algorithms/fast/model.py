"""What the overrides share."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from gymnasium import spaces

from rlcli.algorithms.sb3.actors import unsquashed
from rlcli.engine.choice import Engine
from rlcli.engine.optimizer import Optimizer


def compiled(method: Callable[..., Any]) -> Any:
    """A method that takes and returns NumPy arrays, and whose body sees tensors."""
    return cached_property(lambda model: model.engine.compile(method.__get__(model)))


class OnEngine:
    engine: Engine

    if TYPE_CHECKING:
        # The rest is the SB3 model's.
        def __getattr__(self, name: str) -> Any: ...
        def __setattr__(self, name: str, value: Any) -> None: ...


class Exploring(OnEngine):
    """gSDE's noise outlasts a step, so it is drawn by one compiled function and handed to another."""

    def _explorer(self) -> Any:
        return getattr(self.policy, "actor", self.policy)

    @compiled
    def _draw_noise(self) -> tuple[torch.Tensor, torch.Tensor]:
        self._explorer().reset_noise(self.n_envs)
        return self._explorer().action_dist.exploration_mat, self._explorer().action_dist.exploration_matrices

    def _noise_for(self, step: int) -> Any:
        if not self.use_sde:
            return ()
        # SB3 draws twice at the start of a rollout, and the same seed should give the same noise.
        for _ in range((step == 0) + (self.sde_sample_freq > 0 and step % self.sde_sample_freq == 0)):
            self._noise = self._draw_noise()
        return self._noise

    def _use_noise(self, noise: Sequence[torch.Tensor]) -> None:
        if noise:
            distribution = self._explorer().action_dist
            distribution.exploration_mat, distribution.exploration_matrices = noise


class Updating(OnEngine):
    def _setup_model(self) -> None:
        super()._setup_model()  # type: ignore[misc]
        self._optimizers = []
        for name in self._get_torch_save_params()[0]:
            if isinstance(stock := attrgetter(name)(self), torch.optim.Optimizer):
                owner, _, attribute = name.rpartition(".")
                self._optimizers.append(Optimizer(stock))
                setattr(attrgetter(owner)(self) if owner else self, attribute, self._optimizers[-1])
        buffer = self.replay_buffer if hasattr(self, "replay_buffer") else self.rollout_buffer
        # The hindsight buffer joins its samples as tensors.
        if not hasattr(buffer, "n_sampled_goal"):
            buffer.to_torch = lambda array, copy=True: array

    def _record_means(self, names: Iterable[str], rows: Sequence[np.ndarray]) -> None:
        self._record(**dict(zip(names, (sum(rows) / len(rows)).tolist(), strict=False)))  # type: ignore[union-attr]

    def _record(self, **figures: Any) -> None:
        self.logger.name_to_value.update({f"train/{name}": value for name, value in figures.items()})


def within_bounds(policy: Any, actions: torch.Tensor) -> torch.Tensor:
    if not isinstance(space := policy.action_space, spaces.Box):
        return actions
    low, high = actions.new_tensor(space.low.tolist()), actions.new_tensor(space.high.tolist())
    return unsquashed(actions, low, high) if policy.squash_output else actions.clamp(low, high)


def figures(*values: torch.Tensor) -> torch.Tensor:
    return torch.stack([value.detach().reshape(()) for value in values])


@torch.no_grad()
def follow(target: torch.nn.Module, source: torch.nn.Module, tau: float) -> None:
    torch._foreach_lerp_(list(target.parameters()), list(source.parameters()), tau)
