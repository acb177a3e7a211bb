"""Alternates with the learner: its policies give the samples, and the cost gives it its reward."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import Tensor

from rlcli.plugin.learning import (
    Drawn,
    FittedReward,
    Fragments,
    RewardBlueprint,
    RewardNetwork,
    RewardSetup,
    Transitions,
)
from rlcli_plugins.gcl.demonstrator import Demonstrator
from rlcli_plugins.gcl.objective import CostNetwork, likelihood_loss, mixture_log_density, regularizers

# An update's minibatches are cut from this many batches, since each trajectory is scored by every policy.
_BATCHES_DRAWN = 4


class GCLModel(FittedReward):
    def __init__(self, setup: RewardSetup) -> None:
        super().__init__(setup)
        assert setup.demonstrations is not None
        self.length = self.settings.fragment
        self.demonstrated = Fragments(setup.demonstrations, self.length, self.stay)
        self.demonstrator = Demonstrator(setup)
        self.network.observe(*self.demonstrated.draw(self.settings.batch_size))
        # Past policies, each with the steps that it took, and the one that is taking steps now.
        self.past: list[tuple[dict[str, Any], Transitions]] = []
        self.acting: Any = None

    @classmethod
    def build_network(cls, blueprint: RewardBlueprint) -> RewardNetwork:
        return CostNetwork(blueprint)

    def score(self, steps: Transitions) -> np.ndarray:
        # Here, since the stage may inherit its policy after this model is built.
        self.acting = self.acting or self.setup.policy.freeze()
        return super().score(steps) - self.settings.entropy * self.setup.policy.log_probs(steps)

    def update(self, recent: Transitions) -> None:
        if len(Fragments(recent, self.length, self.stay)):
            self.past = [*self.past, (self.acting, recent)][-self.settings.policies :]
            self.fit(self._minibatches())
        self.acting = self.setup.policy.freeze()

    def _minibatches(self) -> Iterator[tuple[Any, ...]]:
        size = self.settings.batch_size
        count = _BATCHES_DRAWN * size
        counts = np.bincount(np.random.randint(len(self.past), size=count), minlength=len(self.past))
        own = [Fragments(x, self.length, self.stay).draw(n) for (_, x), n in zip(self.past, counts, strict=True) if n]
        drawn = Drawn.join(self.demonstrated.draw(count), *own)
        self.network.observe(*drawn)
        log_densities = self._log_densities(drawn)
        for _ in range(self.settings.updates):
            chosen = (np.random.randint(count, size=(2, size)) + [[0], [count]]).reshape(-1)  # noqa: RUF005
            rows = chosen[:, None] * self.length + np.arange(self.length)
            yield log_densities[chosen], *drawn.take(rows.reshape(-1)).inputs

    def _log_densities(self, drawn: Drawn) -> np.ndarray:
        steps = drawn.steps
        rows = [self.demonstrator.log_probs(steps.observations, steps.actions)]
        rows += [self.setup.policy.log_probs(steps, policy) for policy, _ in self.past]
        # In the absorbing state there is only one thing to do.
        totals = (np.array(rows, np.float64) * ~drawn.absorbed).reshape(len(rows), -1, self.length).sum(2)
        shares = np.full(len(self.past), 1 / len(self.past))
        return mixture_log_density(totals[0], totals[1:], shares).astype(np.float32)

    def loss(self, log_densities: Tensor, *inputs: Any) -> dict[str, Tensor]:
        state, action, _ = self.network.encode(*inputs)
        costs, efforts = (
            x.view(-1, self.length) for x in (self.network.state_cost(state, action), self.network.action_cost(action))
        )
        loss, sample_size = likelihood_loss((costs + efforts).sum(1), log_densities)
        bends, climbs = regularizers(costs, 1 - inputs[-1].float().view(-1, self.length), self.settings.margin)
        penalty = self.settings.constant_rate * bends + self.settings.monotonic * climbs
        return {"loss": loss + penalty, "effective_sample_size": sample_size}

    def state(self) -> dict[str, Any]:
        past = [(policy, vars(steps)) for policy, steps in self.past]
        return super().state() | {"past": past, "acting": self.acting}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.past, self.acting = [(policy, Transitions(**steps)) for policy, steps in state["past"]], state["acting"]
