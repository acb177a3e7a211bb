"""A saved reward: the one frozen path from a raw transition to a number."""

from typing import Any

import numpy as np
import torch

from rlcli.engine.compiled import in_torch
from rlcli.errors import InputError
from rlcli.policies.snapshot import Snapshot
from rlcli.rewards.networks import RewardBlueprint, RewardNetwork


def saved_network(snapshot: Snapshot) -> RewardNetwork:
    if (card := snapshot.card).reward is None:
        raise InputError(f"The stage {card.stage} has no learned reward. Name one that has, with --stage.")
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
        form, shapes = self.card.observations, [part.raw.shape for part in self.parts.values()]
        shapes += [self.card.actions.raw.shape, *shapes]
        try:
            given = [*form.split(observation).values(), action, *form.split(next_observation).values()]
            arrays = [np.asarray(part, np.float32) for part in given]
            single = [array.shape for array in arrays] == shapes
            arrays = [array[None] for array in arrays] if single else arrays
            flags = np.broadcast_to(terminated, size := len(arrays[0]))
            if [array.shape for array in arrays] != [(size, *shape) for shape in shapes]:
                raise ValueError
        except (LookupError, TypeError, ValueError):
            spaces = f"{form.raw} and {self.card.actions.raw}"
            raise InputError(f"The transition does not fit {spaces}, alone or as a batch.") from None
        rewards = self.score(*arrays, flags)
        return rewards.item() if single else rewards
