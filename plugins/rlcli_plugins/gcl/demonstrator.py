"""The density of the demonstrations, as that of one fitted controller. Like a policy's, it leaves the dynamics out."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from rlcli.plugin.learning import Demonstrated, Encoder, RewardSetup, adam, bounded_normal, in_blocks

_STEPS, _BATCH, _LEARNING_RATE = 1500, 128, 5e-3
_WIDTH = 64
# A deterministic teacher would otherwise have no bound on its density.
_LEAST_STD = 0.02


class Demonstrator(nn.Module):
    """A Gaussian for Box actions, and a softmax for each choice of any other kind."""

    def __init__(self, setup: RewardSetup) -> None:
        super().__init__()
        self.encoder = Encoder(setup.blueprint.observations, setup.blueprint.actions)
        self.space: Any = setup.blueprint.actions.space()
        outputs = self.encoder.action_size * (2 if isinstance(self.space, spaces.Box) else 1)
        hidden = nn.Linear(self.encoder.state_size, _WIDTH), nn.Tanh(), nn.Linear(_WIDTH, _WIDTH), nn.Tanh()
        self.layers = nn.Sequential(*hidden, nn.Linear(_WIDTH, outputs))
        self.to(setup.engine.device)
        assert setup.demonstrations is not None
        self._fit(setup.demonstrations, setup)
        self.log_probs = setup.engine.compile(torch.no_grad()(self.forward))

    def _fit(self, demonstrations: Demonstrated, setup: RewardSetup) -> None:
        optimizer, batches = adam(self, _LEARNING_RATE), np.random.randint(len(demonstrations), size=(_STEPS, _BATCH))
        self.encoder.observe(demonstrations.take(batches[0]))
        # The encoder is not trained, so each step goes through it once.
        rows, places = np.unique(batches, return_inverse=True)
        encode = setup.engine.compile(torch.no_grad()(self.encoder.state))
        encoded = in_blocks(lambda steps: np.hstack([encode(steps.observations), steps.actions]), demonstrations, rows)
        shown = np.hsplit(encoded, [self.encoder.state_size])
        step = setup.engine.compile(lambda *batch: optimizer.minimize(-self._log_prob(*batch).mean()))
        for number, chosen in enumerate(places):
            optimizer.param_groups[0]["lr"] = _LEARNING_RATE * (1 - number / _STEPS)
            step(*(part[chosen] for part in shown))

    def forward(self, observations: dict[str, Tensor], actions: Tensor) -> Tensor:
        return self._log_prob(self.encoder.state(observations), actions)

    def _log_prob(self, states: Tensor, actions: Tensor) -> Tensor:
        outputs = self.layers(states)
        if isinstance(self.space, spaces.Box):
            low, high = actions.new_tensor(self.space.low.tolist()), actions.new_tensor(self.space.high.tolist())
            half, (centre, log_std) = (high - low) / 2, outputs.chunk(2, 1)
            mean, std = low + half * (centre + 1), half * (log_std.clamp(max=1).exp() + _LEAST_STD)
            return bounded_normal(actions, mean, std, low, high, squashed=False)
        if isinstance(self.space, spaces.MultiBinary):
            return nn.functional.logsigmoid(outputs * (2 * actions - 1)).sum(1)
        sizes = [int(self.space.n)] if isinstance(self.space, spaces.Discrete) else self.space.nvec.tolist()
        log_probs = torch.cat([part.log_softmax(1) for part in outputs.split(sizes, 1)], 1)
        return (log_probs * self.encoder.action(actions)).sum(1)
