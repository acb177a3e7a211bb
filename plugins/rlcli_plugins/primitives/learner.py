"""Fits a primitive to the demonstrations, and searches around it for a higher return."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlcli.plugin import InputError
from rlcli.plugin.learning import Actor, Blueprint, Learner, Setup, transitions
from rlcli_plugins.evolution.settings import CEM
from rlcli_plugins.evolution.strategies import CrossEntropy
from rlcli_plugins.primitives.actor import Primitive
from rlcli_plugins.primitives.motion import Movement

_FEWEST_STEPS, _MOST_FITTED = 3, 2 * 10**7
# Of the first deviation. Without extra noise, so small a population would collapse within a few iterations.
_EXTRA_NOISE = 0.3


class PrimitiveLearner(Learner):
    actor: Primitive

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.settings, self.actor = setup.blueprint.settings, Primitive(setup.blueprint)
        self.search: Any = None
        # Offsets move the spring's anchor alike however far the phase has faded, but spare the movement's end.
        times = self.actor.equations.centres()[:, None]
        self._freedom = (1 - times**4) / self.actor.equations.phase(times)

    @classmethod
    def build_actor(cls, blueprint: Blueprint) -> Actor:
        return Primitive(blueprint)

    def _tensors(self, parts: dict[str, np.ndarray]) -> Any:
        return self.setup.task.observations.join({key: torch.from_numpy(part) for key, part in parts.items()})

    def _read(self, parts: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {key: entries.double().numpy() for key, entries in self.actor.read(self._tensors(parts)).items()}

    def _movements(self) -> list[Movement]:
        shown, movements = self.setup.demonstrations, []
        assert shown is not None
        if len(shown) > (most := _MOST_FITTED // self.settings.bases):
            raise InputError(f"dmp fits up to {most:,} steps with these `bases`. Lower demonstrations.episodes.")
        for start, length in zip(shown.starts, shown.runs().lengths, strict=True):
            if length < _FEWEST_STEPS:
                raise InputError(f"A demonstration has {length} steps, and dmp needs at least {_FEWEST_STEPS}.")
            steps = shown.take(start + np.arange(length))
            before, after = self._read(steps.observations), self._read(steps.next_observations)
            velocity = before["velocities"][0] if "velocities" in before else np.zeros(self.actor.size)
            path = np.vstack([before["positions"][0], after["positions"]])
            movements.append(Movement(path, velocity * length * self.settings.step_seconds))
        return movements

    def _fit(self) -> None:
        settings, actor, movements = self.settings, self.actor, self._movements()
        paths = [movement.positions for movement in movements]
        if not (extent := max(np.ptp(path, axis=0).max() for path in paths)):
            raise InputError(f"The entries {settings.positions} never change in the demonstration. Check `positions`.")
        actor.start.copy_(torch.tensor(np.mean([path[0] for path in paths], 0)))
        actor.goal.copy_(torch.tensor(settings.goal or np.mean([path[-1] for path in paths], 0)))
        actor.duration.fill_(settings.duration or settings.step_seconds * np.mean([len(path) - 1 for path in paths]))
        if not self.setup.inherits:
            weights, self.figures["train/fit_error"] = actor.equations.fit(movements)
            actor.weights.copy_(weights)
        self._begin_search(actor.weights.clone(), settings.init_std * float(extent))

    def _begin_search(self, origin: Tensor, std: float) -> None:
        kept = {key: getattr(self.settings, key) for key in ("population", "elite_share")}
        settings = CEM(**kept, extra_std=min(_EXTRA_NOISE * std, 1e6), extra_generations=self.setup.steps)
        self.origin, self.std = origin, std
        self.search = CrossEntropy(settings, np.zeros(origin.numel()), std, self.setup.seed)

    def _weights(self, offsets: np.ndarray) -> Tensor:
        return self.origin + self._freedom * torch.from_numpy(offsets).float().reshape(-1, *self.origin.shape)

    def _count(self, name: str, more: int) -> None:
        self.figures[name] = self.figures.get(name, 0) + more

    def _returns(self, weights: Tensor) -> np.ndarray:
        """Of one episode in each copy. A copy cannot wait for the others, so it plays on, unscored and counted."""
        env, bounds = self.setup.env, self.setup.task.actions.raw
        memory = {name: blank.repeat(len(weights), 1) for name, blank in self.actor.initial_memory().items()}

        def choose(observation: Any) -> tuple[np.ndarray]:
            self._count("train/trials", int((memory["steps"] == 0).sum()))
            seen = self._tensors(self.setup.task.observations.parts_of(observation))
            actions, following = self.actor.act(seen, memory, weights)
            memory.update(following)
            return (actions.numpy().clip(bounds.low.ravel(), bounds.high.ravel()),)

        returns, playing = np.zeros(len(weights)), np.ones(len(weights), bool)
        for step in transitions(env, env.reset(), choose):
            self._count("train/steps", len(weights))
            returns, playing = returns + playing * step.rewards, playing & ~step.ended
            memory["steps"].numpy()[step.ended] = 0
            if not playing.any():
                break
        return returns

    def _improve(self) -> None:
        candidates = self.search.ask()
        trials = self._weights(candidates).repeat_interleave(self.settings.repeats, 0)
        returns = np.hstack([self._returns(some) for some in trials.split(self.setup.env.num_envs)])
        self.search.tell(candidates, scores := returns.reshape(len(candidates), -1).mean(1))
        self.actor.weights.copy_(self._weights(self.search.mean)[0])
        self.figures |= {"train/best_score": float(scores.max()), "train/spread": float(self.search.spread.mean())}

    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        if not done:
            self._fit()
        while done < self.setup.steps:
            if self.settings.iterations:
                self._improve()
            after_update(done := done + 1)

    def state(self) -> dict[str, Any]:
        return {"origin": self.origin, "std": self.std, "search": self.search.state(), "figures": self.figures}

    def restore(self, state: dict[str, Any]) -> None:
        self._begin_search(state["origin"], state["std"])
        self.search.restore(state["search"])
        self.figures = state["figures"]
