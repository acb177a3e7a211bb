"""A trained policy, as Python programs and evaluation use it."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch

from rlcli.engine.compiled import Compiled, in_torch
from rlcli.environments.formats import HIDDEN, all_finite
from rlcli.errors import InputError, RunError, failed
from rlcli.policies.graph import PolicyGraph
from rlcli.policies.snapshot import Snapshot
from rlcli.trust import Imports


class Policy:
    """Takes raw observations, and gives actions that are ready for `env.step`."""

    def __init__(self, snapshot: Snapshot, imports: Imports) -> None:
        self.card = snapshot.card
        self.graph = PolicyGraph(snapshot, imports)
        self._observations, self._actions = self.graph.observations, self.card.actions
        self.observation_space, self.action_space = self._observations.raw, self._actions.raw
        self._shapes = [part.raw.shape for part in self._observations.parts.values()]
        self._choices = {key: part.raw for key, part in self._observations.parts.items() if "Discrete" in part.kind}
        self._blank = {name: zeros.numpy() for name, zeros in self.graph.initial_state().items()}
        self.memory: list[np.ndarray] = []
        self._is_shown = False
        self.masked: bool = self.graph.settings.masked
        ways = (True, False) if self.graph.actor.compilable else ()
        self._compiled = {way: Compiled(partial(self._forward, way)) for way in ways}
        self._members = [Policy(Snapshot(self.card, x.weights, x.statistics, {}), imports) for x in snapshot.mixture]
        self._shares = torch.tensor([member.share for member in snapshot.mixture])

    def reset(self) -> None:
        """Forgets the episode so far. Call it after `env.reset` if the policy has any memory, or is a mixture."""
        self.memory = []

    def predict(
        self, observation: Any, *, deterministic: bool = True, action_mask: Any = None, demonstration: Any = None
    ) -> Any:
        """The action for one observation, or a batch of actions for a batch.

        A one-shot policy takes the observations of a `demonstration`, as a batch, and keeps it until the next.
        """
        settings = self.graph.settings
        if demonstration is not None:
            self.show(self._as_episode(demonstration))
        elif settings.takes_demonstration and not self._is_shown:
            raise InputError("This policy does what a demonstration shows. Give its observations as `demonstration`.")
        if not deterministic and not settings.stochastic:
            raise InputError(f"A policy trained by {settings.name} is deterministic, and cannot sample.")
        if settings.masked != (action_mask is not None):
            wanted = "an" if settings.masked else "no"
            raise InputError(f"A policy trained by {settings.name} takes {wanted} action_mask.")
        batch, single = self._as_batch(observation)
        if action_mask is not None:
            self._check_mask(np.asarray(action_mask), len(next(iter(batch.values()))))
        actions = self.act(batch, action_mask, bool(deterministic))
        if not single:
            return actions
        return actions[0] if actions.ndim > 1 else actions.item()

    def require_demonstrable(self) -> None:
        if not self.graph.settings.takes_demonstration:
            raise InputError(f"A policy trained by {self.card.trainer} takes no demonstration. One by one_shot does.")

    def _as_episode(self, demonstration: Any) -> dict[str, np.ndarray]:
        self.require_demonstrable()
        with suppress(InputError):
            observations, single = self._as_batch(demonstration)
            if not single:
                return observations
        raise InputError(f"The demonstration must be a batch of finite observations from {self.observation_space}.")

    def show(self, observations: dict[str, np.ndarray]) -> None:
        parts = {
            key: part.prepare(observations[key].astype(np.float32)) for key, part in self._observations.parts.items()
        }
        self._begin_with(self.graph.actor.shown(parts))
        self._is_shown = True

    def _begin_with(self, memory: dict[str, torch.Tensor]) -> None:
        self._blank, self.memory = {name: first.numpy() for name, first in memory.items()}, []

    def _as_batch(self, observation: Any) -> tuple[dict[str, np.ndarray], bool]:
        """Also says whether it was a single observation."""
        try:
            parts = {key: np.asarray(part, np.float32) for key, part in self._observations.split(observation).items()}
        except (LookupError, TypeError, ValueError):
            parts = {}
        shapes = [part.shape for part in parts.values()]
        single = shapes == self._shapes
        if not single and not (shapes and shapes[0] and shapes == [(shapes[0][0], *shape) for shape in self._shapes]):
            raise InputError(f"The observation does not fit {self.observation_space}, alone or as a batch.")
        if not single and not shapes[0][0]:
            raise InputError("The batch of observations is empty.")
        for key, part in parts.items():
            if not all_finite(part):
                raise InputError("The observation holds NaN or infinity.")
            if key in self._choices and not among(part, self._choices[key]):
                raise InputError(f"The observation's `{key}` is not in {self._choices[key]}.")
            if single:
                parts[key] = part[None]
        return parts, single

    def _check_mask(self, mask: np.ndarray, size: int) -> None:
        if mask.size != size * self._actions.mask_size or not mask.reshape(size, -1).any(1).all():
            raise InputError(f"An action_mask needs {self._actions.mask_size} entries, and must allow an action.")

    def act(self, observations: dict[str, np.ndarray], mask: Any, deterministic: bool) -> np.ndarray:
        """As `predict`, for a batch that is already split into parts and known to fit."""
        if self._members:
            return self._act_as_a_member(observations, mask, deterministic)
        if (
            not self.memory
            and not self._is_shown
            and HIDDEN in observations
            and self.graph.settings.takes_demonstration
        ):
            self._begin_with(self.graph.actor.example(observations[HIDDEN][0]))
        parts = [observations[key] for key in self._observations.parts]
        size = len(parts[0])
        if self._blank and not self.memory:
            self.memory = [zeros.repeat(size, 0) for zeros in self._blank.values()]
        elif self.memory and len(self.memory[0]) != size:
            raise InputError("This policy has memory, so call reset() before changing the size of the batch.")
        mask = None if mask is None else np.array(mask, bool).reshape(size, -1)
        # A batch may have any size, and recording each would cost more than it saves.
        forward: Any = self._compiled.get(deterministic) if size == 1 else None
        try:
            forward = forward or partial(in_torch, partial(self._forward, deterministic), "cpu")
            actions, *self.memory = forward(mask, *parts, *self.memory)
        except (InputError, RunError):
            raise
        except Exception as error:
            raise failed(f"The actor {type(self.graph.actor).__name__}", error) from error
        return self._actions.cast(actions)

    def _act_as_a_member(self, observations: dict[str, np.ndarray], mask: Any, deterministic: bool) -> np.ndarray:
        drawn, *memory = self.memory or [torch.multinomial(self._shares, 1).numpy()]
        member = self._members[drawn.item()]
        member.memory = memory
        actions = member.act(observations, mask, deterministic)
        self.memory = [drawn, *member.memory]
        return actions

    @torch.no_grad()
    def _forward(self, deterministic: bool, mask: Any, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """From the observation's parts and the state, to the actions and the next state."""
        keys = self._observations.parts
        observations = {key: part.float() for key, part in zip(keys, tensors, strict=False)}
        state = dict(zip(self._blank, tensors[len(keys) :], strict=True))
        actions, state = self.graph.forward(observations, state, mask, deterministic)
        return actions, *(state[name] for name in self._blank)


def among(values: np.ndarray, space: Any) -> bool:
    counted, sizes = values - space.start, space.n if hasattr(space, "n") else space.nvec
    return bool(((counted >= 0) & (counted < sizes) & (counted % 1 == 0)).all())
