"""A trained policy, as Python programs and evaluation use it."""

from functools import partial
from typing import Any

import numpy as np
import torch

from rlcli.algorithms.learner import Tensors
from rlcli.engine.compiled import Compiled, in_torch
from rlcli.environments.formats import all_finite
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
        self._observations, self._actions = self.card.observations, self.card.actions
        self._choices = {key: part.raw for key, part in self._observations.parts.items() if "Discrete" in part.kind}
        self._blank = {name: zeros.numpy() for name, zeros in self.graph.initial_state().items()}
        self._state: dict[str, np.ndarray] | None = None
        ways = (True, False) if self.graph.actor.compilable else ()
        self._compiled = {way: Compiled(partial(self._forward, way)) for way in ways}

    def reset(self) -> None:
        """Forgets the episode so far. Call it after `env.reset` if the policy is recurrent or stacks frames."""
        self._state = None

    def predict(self, observation: Any, *, deterministic: bool = True, action_mask: Any = None) -> Any:
        """The action for one observation, or a batch of actions for a batch."""
        settings, parts = self.graph.settings, self._observations.parts
        if not deterministic and not settings.stochastic:
            raise InputError(f"A policy trained by {settings.name} is deterministic, and cannot sample.")
        if settings.masked != (action_mask is not None):
            raise InputError(
                f"A policy trained by {settings.name} takes {'an' if settings.masked else 'no'} action_mask."
            )
        try:
            arrays = {key: np.array(v, np.float32) for key, v in self._observations.split(observation).items()}
            single = all(arrays[key].shape == part.raw.shape for key, part in parts.items())
            fits = single or all(arrays[key].ndim and arrays[key].shape[1:] == p.raw.shape for key, p in parts.items())
        except (LookupError, TypeError, ValueError):
            fits = False
        if not fits:
            raise InputError(f"The observation does not fit {self.observation_space}, alone or as a batch.")
        if not all(map(all_finite, arrays.values())):
            raise InputError("The observation holds NaN or infinity.")
        self._check_choices(arrays)
        size = 1 if single else len(next(iter(arrays.values())))
        if not size:
            raise InputError("The batch of observations is empty.")
        if action_mask is not None:
            self._check_mask(np.asarray(action_mask), size)
        actions = self.act(
            {key: array[None] for key, array in arrays.items()} if single else arrays, action_mask, deterministic
        )
        if not single:
            return actions
        return actions[0] if actions.ndim > 1 else actions.item()

    def _check_choices(self, arrays: dict[str, np.ndarray]) -> None:
        for key, raw in self._choices.items():
            counted = arrays[key] - raw.start
            if ((counted < 0) | (counted >= (raw.n if hasattr(raw, "n") else raw.nvec)) | (counted % 1 > 0)).any():
                raise InputError(f"The observation's `{key}` is not in {raw}.")

    def _check_mask(self, mask: np.ndarray, size: int) -> None:
        if mask.size != size * self._actions.mask_size or not mask.reshape(size, -1).any(1).all():
            raise InputError(f"An action_mask needs {self._actions.mask_size} entries, and must allow an action.")

    def act(self, observations: dict[str, np.ndarray], mask: Any, deterministic: bool) -> np.ndarray:
        """As `predict`, for a batch that is already split into parts and known to fit."""
        size = len(next(iter(observations.values())))
        if self._state is None:
            self._state = {name: zeros.repeat(size, 0) for name, zeros in self._blank.items()}
        elif self._state and len(next(iter(self._state.values()))) != size:
            raise InputError("This policy has memory, so call reset() before changing the size of the batch.")
        mask = None if mask is None else np.array(mask, bool).reshape(size, -1)
        try:
            # A batch may have any size, and recording each would cost more than it saves.
            if size == 1 and self._compiled:
                actions, self._state = self._compiled[bool(deterministic)](observations, self._state, mask)
            else:
                actions, self._state = in_torch(
                    partial(self._forward, deterministic), "cpu", observations, self._state, mask
                )
        except Exception as error:
            raise failed(f"The actor {type(self.graph.actor).__name__}", error) from error
        return self._actions.cast(actions)

    @torch.no_grad()
    def _forward(self, deterministic: bool, observations: Tensors, state: Tensors, mask: Any) -> Any:
        return self.graph.forward({key: part.float() for key, part in observations.items()}, state, mask, deterministic)
