"""Plays the candidates of augmented random search."""

from typing import Any

import torch

from rlcli.algorithms.fast.model import OnEngine, compiled, within_bounds
from rlcli.engine.update_rules import pieces


class FastSearch(OnEngine):
    def _setup_model(self) -> None:
        super()._setup_model()  # type: ignore[misc]
        # The search plays a deep copy of the policy. Lambdas are not copied, so these still act on the original.
        self.policy.predict = lambda observation, **_: (self._act(observation), None)
        self.policy.load_from_vector = lambda vector: self._load(vector)

    @compiled
    @torch.no_grad()
    def _act(self, observation: Any) -> torch.Tensor:
        return within_bounds(self.policy, self.policy._predict(observation))

    @torch.no_grad()
    def _load(self, vector: Any) -> None:
        # In place: the library's way moves the parameters, and each candidate would be recorded anew.
        parameters = list(self.policy.parameters())
        for parameter, part in zip(parameters, pieces(torch.as_tensor(vector), parameters), strict=True):
            parameter.copy_(part)
