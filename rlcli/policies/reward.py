"""A saved reward: the one frozen path from a raw transition to a number."""

from typing import Any

import numpy as np
import torch

from rlcli.engine.compiled import in_torch
from rlcli.environments.formats import all_finite
from rlcli.errors import InputError
from rlcli.policies.policy import among
from rlcli.policies.snapshot import Snapshot
from rlcli.rewards.networks import RewardBlueprint, RewardNetwork


def saved_network(snapshot: Snapshot) -> RewardNetwork:
    if (card := snapshot.card).reward is None:
        raise InputError(f"The stage {card.stage} has no learned reward.")
    settings = card.reward.validated()
    # Building draws first weights, which must not disturb the caller's generator.
    with torch.random.fork_rng(devices=[]):
        blueprint = RewardBlueprint(settings, card.observations, card.actions, card.reward.gamma)
        network = settings.load_model().build_network(blueprint)
    try:
        network.load_state_dict(snapshot.reward)
    except RuntimeError as error:
        raise InputError(f"The saved weights do not fit the reward's network: {error}") from error
    return network.eval().requires_grad_(False)


class LearnedReward(torch.nn.Module):
    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self.card, self.network = snapshot.card, saved_network(snapshot)
        self.parts = self.card.observations.parts
        self.starts = {key: torch.tensor(part.start, dtype=torch.float32) for key, part in self.parts.items()}
        self.first_action = torch.tensor(self.card.actions.start, dtype=torch.float32)

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        """From float32 batches: the observation's parts, the action, the next observation's, and `terminated`."""
        action, terminated = inputs[count := len(self.parts)], inputs[-1]
        before, after = (
            {key: part.prepare(x, self.starts[key]) for (key, part), x in zip(self.parts.items(), side, strict=True)}
            for side in (inputs[:count], inputs[count + 1 : -1])
        )
        rows = (action - self.first_action).reshape(action.shape[0], -1)
        return self.network(before, rows, after, terminated > 0)

    def score(self, *inputs: Any) -> np.ndarray:
        """As `forward`, on anything that makes an array."""
        return in_torch(self.forward, "cpu", *(np.asarray(part, np.float32) for part in inputs))

    def predict(self, observation: Any, action: Any, next_observation: Any, terminated: Any = False) -> Any:
        """The reward of one raw transition, or of each of a batch."""
        before, after = (
            self._split(name, x) for name, x in (("observation", observation), ("next_observation", next_observation))
        )
        given = [*before, ("action", action, self.card.actions.raw), *after]
        arrays = [_as_floats(*argument) for argument in given]
        single = arrays[0].shape == given[0][2].shape
        batch = () if single else arrays[0].shape[:1]
        for array, (name, _, space) in zip(arrays, given, strict=True):
            if array.shape != (shape := (*batch, *space.shape)):
                raise InputError(f"{name} has the shape {array.shape}, where {shape} is needed.")
            if not all_finite(array) or (hasattr(space, "start") and not among(array, space)):
                raise InputError(f"{name} is not in {space}.")
        if np.shape(terminated) not in ((), batch):
            raise InputError(f"terminated has the shape {np.shape(terminated)}, where {batch} is needed.")
        arrays = [array[None] for array in arrays] if single else arrays
        flags = np.broadcast_to(terminated, len(arrays[0]))
        rewards = self.score(*arrays, flags)
        return rewards.item() if single else rewards

    def _split(self, name: str, observation: Any) -> list[tuple[str, Any, Any]]:
        form = self.card.observations
        try:
            parts = form.split(observation)
        except (LookupError, TypeError, ValueError):
            raise InputError(f"{name} does not have the parts {', '.join(self.parts)}.") from None
        return [(f"{name}[{key!r}]" if form.keyed else name, x, self.parts[key].raw) for key, x in parts.items()]


def _as_floats(name: str, value: Any, space: Any) -> np.ndarray:
    try:
        return np.asarray(value, np.float32)
    except (TypeError, ValueError):
        raise InputError(f"{name} is not in {space}.") from None
