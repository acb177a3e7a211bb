"""A reward under which the preferred fragment of each pair is likely to have the larger sum."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlcli.demonstrations.fragments import Drawn, Fragments
from rlcli.demonstrations.transitions import Transitions
from rlcli.imitation_library import imitation
from rlcli.rewards import formulas
from rlcli.rewards.fitting import FittedReward
from rlcli.rewards.imitation_networks import PlainNetwork
from rlcli.rewards.model import RewardSetup
from rlcli.rewards.networks import RewardBlueprint, RewardNetwork

# The share of the comparisons that the teacher makes at once, before the policy has anything to go by.
_AT_FIRST = 0.1
# The chance that a judgement is a toss of a coin, as Christiano et al. assume.
_NOISE = 0.1


class PreferenceModel(FittedReward):
    def __init__(self, setup: RewardSetup) -> None:
        super().__init__(setup)
        comparer = imitation("algorithms.preference_comparisons").PreferenceModel(self.network.net, noise_prob=_NOISE)
        self._probability = torch.vmap(comparer.probability)
        self.length = self.settings.fragment
        # The steps seen and the comparisons asked for, in this stage.
        self.seen = self.asked = 0
        # Each pair's first fragment, and then its second.
        self.judged: Any = None
        self.preferred = np.zeros(0, np.float32)
        if setup.given is not None:
            self._learn_from_file(*setup.given)

    @classmethod
    def build_network(cls, blueprint: RewardBlueprint) -> RewardNetwork:
        return PlainNetwork(blueprint)

    def _learn_from_file(self, places: np.ndarray, preferred: np.ndarray) -> None:
        assert self.setup.demonstrations is not None
        fragments = Fragments(self.setup.demonstrations, self.length, 0, outcomes=False)
        self._add(fragments.at(*places.reshape(-1, 2).T), preferred)
        self.fit(self._minibatches(self.settings.n_epochs * -(-len(preferred) // self.settings.batch_size)))
        self.judged = None

    def update(self, recent: Transitions) -> None:
        if self.settings.pairs:
            return
        self.seen += len(recent)
        due = self.settings.comparisons * (_AT_FIRST + (1 - _AT_FIRST) * min(self.seen / self.setup.steps, 1))
        fragments = Fragments(recent, self.length, min(self.stay, self.length))
        if len(fragments) and (count := max(round(due), 1) - self.asked) > 0:
            drawn, self.asked = fragments.draw(2 * count), self.asked + count
            self._add(drawn, self._judge(drawn))
        if len(self.preferred):
            self.fit(self._minibatches(self.settings.updates))

    def _judge(self, drawn: Drawn) -> np.ndarray:
        values = formulas.variables(drawn.steps, self.setup.blueprint.observations, self.setup.blueprint.actions)
        worth = formulas.finite(self.settings.teacher, values, len(drawn.steps)) * ~drawn.absorbed
        first, second = worth.reshape(-1, 2, self.length).sum(2).T
        return (np.sign(first - second) + 1) / 2

    def _add(self, drawn: Drawn, preferred: np.ndarray) -> None:
        self.network.observe(*drawn)
        self.judged = drawn if self.judged is None else Drawn.join(self.judged, drawn)
        self.preferred = np.concatenate([self.preferred, preferred], dtype=np.float32)
        self.figures["comparisons"] = len(self.preferred)

    def _minibatches(self, count: int) -> Iterator[tuple[Any, ...]]:
        for _ in range(count):
            pairs = np.random.randint(len(self.preferred), size=self.settings.batch_size)
            rows = pairs[:, None] * 2 * self.length + np.arange(2 * self.length)
            yield self.preferred[pairs], *self.judged.take(rows.reshape(-1)).inputs

    def loss(self, preferred: Tensor, *inputs: Any) -> dict[str, Tensor]:
        rewards = self.network.value(*self.network.encode(*inputs)).view(-1, 2, self.length)
        chance = self._probability(rewards[:, 0], rewards[:, 1])
        loss = -(preferred * chance.log() + (1 - preferred) * (1 - chance).log()).mean()
        return {"loss": loss, "error": (chance - preferred).abs().mean()}

    def state(self) -> dict[str, Any]:
        judged = self.judged and (vars(self.judged.steps), self.judged.absorbed)
        counts = {"stage": self.setup.stage, "seen": self.seen, "asked": self.asked}
        return super().state() | counts | {"judged": judged, "preferred": self.preferred}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        if state["stage"] == self.setup.stage:
            self.seen, self.asked = state["seen"], state["asked"]
        self.preferred, judged = state["preferred"], state["judged"]
        self.judged = judged and Drawn(Transitions(**judged[0]), judged[1])
