"""The one frozen path from a raw observation to an action."""

import numpy as np
import torch

from rlcli.algorithms.learner import Tensors
from rlcli.environments.formats import PLAIN
from rlcli.environments.normalization import EPSILON, normalized_keys
from rlcli.errors import InputError
from rlcli.policies.snapshot import Snapshot
from rlcli.trust import Imports


class PolicyGraph(torch.nn.Module):
    """Prepares, stacks and normalizes float32 observations, runs the actor, and maps its action to the task's."""

    def __init__(self, snapshot: Snapshot, imports: Imports) -> None:
        super().__init__()
        blueprint, card = snapshot.blueprint(imports), snapshot.card
        self.settings, self.actions = blueprint.settings, card.actions
        self.observations = card.observations if self.settings.hidden_state == "read" else card.observations.visible()
        # The actor passes over a hidden part, and expects only its key.
        hidden = card.observations.parts.keys() - self.observations.parts.keys()
        self.blank = {key: torch.zeros(1, *card.observations.parts[key].shape) for key in hidden}
        # Building draws first weights, which must not disturb the caller's generator.
        with torch.random.fork_rng(devices=[]):
            self.actor = self.settings.load_learner().build_actor(blueprint)
        try:
            self.actor.load_state_dict(snapshot.weights)
        except RuntimeError as error:
            raise InputError(f"The saved weights do not fit the policy's network: {error}") from error
        self.eval().requires_grad_(False)
        self.clip = card.normalize.clip_observations
        self.mean, self.deviation = {}, {}
        for key in normalized_keys(card.normalize, self.observations):
            self.mean[key] = _floats(snapshot.statistics[f"observations.{key}.mean"])
            self.deviation[key] = _floats(np.sqrt(snapshot.statistics[f"observations.{key}.var"] + EPSILON))
        self.starts = {key: _floats(part.start) for key, part in self.observations.parts.items()}
        if self.actions.kind == "Box":
            self.low, self.high = _floats(self.actions.raw.low), _floats(self.actions.raw.high)
        else:
            self.first_action = torch.tensor(self.actions.start, dtype=torch.int64)

    def initial_state(self) -> Tensors:
        """Zeros, for a batch of one."""
        state = self.actor.initial_memory()
        if earlier := self.observations.frame_stack - 1:
            for key, part in self.observations.parts.items():
                state[_frames_name(key)] = torch.zeros(1, earlier * part.shape[0], *part.shape[1:])
        return state

    def forward(
        self, observation: Tensors, state: Tensors, mask: torch.Tensor | None, deterministic: bool
    ) -> tuple[torch.Tensor, Tensors]:
        memory, frames, inputs = dict(state), {}, dict(self.blank)
        for key, part in self.observations.parts.items():
            value = part.prepare(observation[key], self.starts[key])
            if self.observations.frame_stack > 1:
                value = torch.cat([memory.pop(_frames_name(key)), value], dim=1)
                frames[_frames_name(key)] = value[:, part.shape[0] :]
            if key in self.mean:
                value = ((value - self.mean[key]) / self.deviation[key]).clamp(-self.clip, self.clip)
            inputs[key] = value
        action, memory = self.actor(self.observations.join(inputs), memory, mask, deterministic)
        action = action.reshape(-1, *self.actions.raw.shape)
        if self.actions.kind == "Box":
            return action.clamp(self.low, self.high), memory | frames
        return action.long() + self.first_action, memory | frames


def _frames_name(key: str) -> str:
    return "frames" if key == PLAIN else f"frames_{key}"


def _floats(values: np.ndarray) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32)
