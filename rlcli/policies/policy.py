"""A trained policy, as Python programs and evaluation use it."""

from typing import Any

import numpy as np
import torch

from rlcli.algorithms.learner import Tensors
from rlcli.errors import InputError, failed
from rlcli.policies.graph import PolicyGraph
from rlcli.policies.snapshot import Snapshot
from rlcli.trust import Imports


class Policy:
    """Takes raw observations, and gives actions that are ready for `env.step`."""

    def __init__(self, snapshot: Snapshot, imports: Imports) -> None:
        self.card = snapshot.card
        self.graph = PolicyGraph(snapshot, imports)
        self.observation_space, self.action_space = self.card.observations.raw, self.card.actions.raw
        self._state: Tensors | None = None

    def reset(self) -> None:
        """Forgets the episode so far. Call it after `env.reset` if the policy is recurrent or stacks frames."""
        self._state = None

    def predict(self, observation: Any, *, deterministic: bool = True, action_mask: Any = None) -> Any:
        """The action for one observation, or a batch of actions for a batch."""
        settings, parts = self.graph.settings, self.card.observations.parts
        if not deterministic and not settings.stochastic:
            raise InputError(f"A policy trained by {settings.name} is deterministic, and cannot sample.")
        if settings.masked != (action_mask is not None):
            raise InputError(
                f"A policy trained by {settings.name} takes {'an' if settings.masked else 'no'} action_mask."
            )
        try:
            arrays = {key: np.array(v, np.float32) for key, v in self.card.observations.split(observation).items()}
            single = all(arrays[key].shape == part.raw.shape for key, part in parts.items())
            fits = single or all(arrays[key].ndim and arrays[key].shape[1:] == p.raw.shape for key, p in parts.items())
        except (LookupError, TypeError, ValueError):
            fits = False
        if not fits:
            raise InputError(f"The observation does not fit {self.observation_space}, alone or as a batch.")
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise InputError("The observation holds NaN or infinity.")
        actions = self.act(
            {key: array[None] for key, array in arrays.items()} if single else arrays, action_mask, deterministic
        )
        if not single:
            return actions
        return actions[0] if actions.ndim > 1 else actions.item()

    def act(self, observations: dict[str, np.ndarray], mask: Any, deterministic: bool) -> np.ndarray:
        """As `predict`, for a batch that is already split into parts and known to fit."""
        tensors = {key: torch.as_tensor(value, dtype=torch.float32) for key, value in observations.items()}
        size = len(next(iter(tensors.values())))
        if not self._state:
            self._state = {name: zeros.repeat_interleave(size, 0) for name, zeros in self.graph.initial_state().items()}
        elif len(next(iter(self._state.values()))) != size:
            raise InputError("This policy has memory, so call reset() before changing the size of the batch.")
        mask = None if mask is None else torch.from_numpy(np.array(mask, bool).reshape(size, -1))
        try:
            with torch.inference_mode():
                actions, self._state = self.graph.forward(tensors, self._state, mask, deterministic)
        except Exception as error:
            raise failed(f"The actor {type(self.graph.actor).__name__}", error) from error
        return self.card.actions.cast(actions.numpy())
