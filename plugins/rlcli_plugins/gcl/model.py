"""Alternates with the learner: its policies give the samples, and the cost gives it its reward."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlcli.plugin.learning import (
    Drawn,
    FittedReward,
    Fragments,
    RewardBlueprint,
    RewardNetwork,
    RewardSetup,
    Transitions,
    in_blocks,
)
from rlcli_plugins.gcl.demonstrator import Demonstrator
from rlcli_plugins.gcl.objective import CostNetwork, likelihood_loss, mixture_log_density, regularizers
from rlcli_plugins.gcl.settings import BATCHES_DRAWN


class Trajectories:
    """The first `horizon` steps of each episode. One that terminates sooner spends the rest in the absorbing state."""

    def __init__(self, source: Any, horizon: int) -> None:
        self.fragments = Fragments(source, horizon, 0, outcomes=False)
        self.episodes = np.flatnonzero(self.fragments.runs.terminated | (self.fragments.runs.lengths >= horizon))

    def draw(self, count: int) -> Drawn:
        return self.fragments.at(np.random.choice(self.episodes, count), np.zeros(count, int))

    def draw_near(self, starts: np.ndarray) -> Drawn:
        """For each of these first observations, one of the episodes that begin nearest to it."""
        own = _flattened(self.fragments.source.take(self.fragments.runs.starts[self.episodes]))
        distances = (np.square(own - start).sum(1) for start in starts)
        chosen = [np.random.choice(self.episodes[each == each.min()]) for each in distances]
        return self.fragments.at(np.array(chosen), np.zeros(len(starts), int))


def _flattened(steps: Transitions) -> np.ndarray:
    return np.hstack([part.reshape(len(part), -1) for part in steps.observations.values()], dtype=np.float32)


class GCLModel(FittedReward):
    def __init__(self, setup: RewardSetup) -> None:
        super().__init__(setup)
        self.horizon = self.settings.horizon
        self.demonstrated, self.demonstrator = Trajectories(setup.demonstrations, self.horizon), Demonstrator(setup)
        self.network.observe(*self.demonstrated.draw(self.settings.batch_size))
        # Starts differ in their partition functions, and a pooled one would follow only the cheapest start.
        self.is_paired = (setup.task.settings.conditions or 1) > 1
        # Past policies, each with the episodes that it played, and the one that is playing now.
        self.past: list[tuple[dict[str, Any], Transitions]] = []
        self.acting: Any = None

    @classmethod
    def build_network(cls, blueprint: RewardBlueprint) -> RewardNetwork:
        return CostNetwork(blueprint)

    def score(self, steps: Transitions) -> np.ndarray:
        # Here, since the stage may inherit its policy after this model is built.
        if not self.acting:
            self.acting = self.setup.policy.freeze()
            if self.settings.takes_points:
                self.network.encoder.points.copy(self.setup.policy.point_finder())
        return super().score(steps)

    def update(self, recent: Transitions) -> None:
        if len(Trajectories(recent, self.horizon).episodes):
            self.past = [*self.past, (self.acting, recent)][-self.settings.policies :]
            self.fit(self._minibatches())
            self.network.demonstrated_cost.fill_(self.figures["demonstrated_cost"])
        self.acting = self.setup.policy.freeze()

    def _draw(self, count: int) -> Drawn:
        """Demonstrations, and then as many samples. In pairs, each sample starts as its demonstration does."""
        counts = np.bincount(np.random.randint(len(self.past), size=count), minlength=len(self.past))
        sources = [(Trajectories(x, self.horizon), n) for (_, x), n in zip(self.past, counts, strict=True) if n]
        if not self.is_paired:
            own = [source.draw(n) for source, n in sources]
            return Drawn.join(self.demonstrated.draw(count), *own)
        shown = [self.demonstrated.draw(n) for _, n in sources]
        starts = [_flattened(part.steps.take(slice(None, None, self.horizon))) for part in shown]
        return Drawn.join(*shown, *(source.draw_near(x) for (source, _), x in zip(sources, starts, strict=True)))

    def _minibatches(self) -> Iterator[tuple[Any, ...]]:
        size = self.settings.batch_size
        drawn = self._draw(count := BATCHES_DRAWN * size)
        self.network.observe(*drawn)
        encoded = drawn._replace(steps=self._with_points(drawn.steps)) if self.settings.takes_points else drawn
        log_densities = self._log_densities(drawn, encoded if self.setup.policy.takes_points else drawn)
        for _ in range(self.settings.updates):
            picks = np.random.randint(count, size=(1 if self.is_paired else 2, size))
            chosen = np.add(picks, [[0], [count]]).reshape(-1)
            rows = chosen[:, None] * self.horizon + np.arange(self.horizon)
            yield log_densities[chosen], *encoded.take(rows.reshape(-1)).inputs

    def _with_points(self, steps: Transitions) -> Transitions:
        """They are frozen, so they are found once for all minibatches. The cost reads no next observation."""
        key = self.network.encoder.image
        points = in_blocks(lambda block: self._find_points(block.observations[key]), steps)
        seen = steps.observations | {key: points}
        return replace(steps, observations=seen, next_observations=seen)

    @cached_property
    def _find_points(self) -> Callable[[np.ndarray], np.ndarray]:
        return self.setup.engine.compile(torch.no_grad()(self.network.encoder.points.forward))

    def _log_densities(self, drawn: Drawn, for_policies: Drawn) -> np.ndarray:
        # In the absorbing state there is only one thing to do, so its steps add nothing.
        real = np.flatnonzero(~drawn.absorbed)
        seen = for_policies.steps.take(real)
        rows = [in_blocks(lambda x: self.demonstrator.log_probs(x.observations, x.actions), drawn.steps, real)]
        rows += [self.setup.policy.log_probs(seen, policy, real % self.horizon) for policy, _ in self.past]
        totals = np.array([np.bincount(real // self.horizon, row) for row in rows])
        return mixture_log_density(totals[0], totals[1:]).astype(np.float32)

    def loss(self, log_densities: Tensor, *inputs: Any) -> dict[str, Tensor]:
        state, action, _ = self.network.encode(*inputs)
        costs = self.network.state_cost(state).view(-1, self.horizon)
        efforts = self.network.action_cost(action).view(-1, self.horizon)
        loss, sample_size = likelihood_loss((costs + efforts).sum(1), log_densities, self.is_paired)
        bends, climbs = regularizers(costs, 1 - inputs[-1].float().view(-1, self.horizon), self.settings.margin)
        penalty = self.settings.constant_rate * bends + self.settings.monotonic * climbs
        shown = (costs + efforts).chunk(2)[0].mean()
        return {"loss": loss + penalty, "effective_sample_size": sample_size, "demonstrated_cost": shown}

    def state(self) -> dict[str, Any]:
        past = [(policy, vars(steps)) for policy, steps in self.past]
        return super().state() | {"past": past, "acting": self.acting}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.past, self.acting = [(policy, Transitions(**steps)) for policy, steps in state["past"]], state["acting"]
