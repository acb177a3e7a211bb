"""Plans on a known model, or in a loop with real trials that refit or correct the model."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from rlcli.plugin import GaveUp
from rlcli.plugin.learning import Blueprint, Learner, Setup
from rlcli_plugins.control.actors import Gains, Replanner
from rlcli_plugins.control.fitting import Flight, SingularFit, Windows, fit
from rlcli_plugins.control.holding import regulator
from rlcli_plugins.control.planning import Diverged, Plan, Window
from rlcli_plugins.control.problem import Problem, bounds, written_cost
from rlcli_plugins.control.settings import steps_in
from rlcli_plugins.control.trials import demonstrated_flights, fly

# The shares of a corrected plan that are tried for real, in turn.
_SHARES = (1.0, 0.5, 0.25, 0.1)


class ControlLearner(Learner):
    """Its actor is always the best controller so far."""

    actor: Gains

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.settings, self.actor = setup.blueprint.settings, self.build_actor(setup.blueprint)
        # Randomization changes the training copy. But a task that may be a real robot is not opened twice.
        task, settings = setup.task, self.settings
        self.model = settings.model_of(task) if task.replayable else settings.model_for(task, setup.bare)
        self.start: Any = None
        self.best: float | None = None
        # For a learned model every trial, and for a corrected one those of the best controller.
        self.flights: list[Flight] = []

    @classmethod
    @abstractmethod
    def build_actor(cls, blueprint: Blueprint) -> Gains: ...

    @cached_property
    def nominal(self) -> Problem:
        model, parameters = self.model
        size, cost = (
            model.state_size or self.setup.task.observations.vector_size,
            written_cost(self.setup.reward.terms(), model),
        )
        return Problem(model, parameters, cost, size, *bounds(self.setup.env.action_space))

    def plan(self, problem: Problem, start: np.ndarray) -> Plan:
        raise NotImplementedError

    def controller(self, problem: Problem, plan: Plan) -> Gains:
        (actor := deepcopy(self.actor, {id(self.actor.blueprint): self.actor.blueprint})).take(plan)
        return actor

    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        if self.start is None:
            self.start = self.setup.env.reset()[0].astype(float)  # type: ignore[index]
        while not self.is_finished(done):
            try:
                self.iterate(done)
            except (Diverged, SingularFit) as cause:
                what = "The fit is singular" if isinstance(cause, SingularFit) else "Planning diverged"
                kept = " The best controller so far is kept." if done or self.setup.inherits else ""
                raise GaveUp(f"{what} in iteration {done + 1}: {cause}.{kept}") from None
            after_update(done := done + 1)

    def iterate(self, done: int) -> None:
        problem = self.nominal
        if self.settings.model == "learned":
            assert self.setup.demonstrations
            flights = demonstrated_flights(self.setup.demonstrations) + self.flights
            fitted = fit(problem.model, problem.parameters, flights, self.settings.lookahead)
            problem, windows = (
                replace(problem, parameters=fitted),
                Windows.for_fit(problem.model, fitted, flights, self.settings.lookahead),
            )
            self.figures["train/fit_error"] = float(np.sqrt(np.mean(windows.residuals(fitted, problem.model) ** 2)))
        plan = self.plan(problem, self.start)
        self.figures["train/planned_return"] = -plan.cost
        self.flights += self.try_out(self.controller(problem, plan))[0]

    def try_out(self, candidate: Gains) -> tuple[list[Flight], bool]:
        """Keeps the candidate if it is the best so far, and says so."""
        flights, returns = [], []
        for _ in range(self.settings.trials or 0):
            flight, total, self.start = fly(self.setup.env, candidate, self.start)
            flights.append(flight)
            returns.append(total)
        if is_best := self.best is None or np.mean(returns) > self.best:
            self.best = float(np.mean(returns)) if returns else None
            self.actor.load_state_dict(candidate.state_dict())
        return flights, bool(is_best)

    def metrics(self) -> dict[str, float]:
        return self.figures | ({} if self.best is None else {"train/best_return": self.best})

    def merit(self) -> float | None:
        return self.best

    def state(self) -> dict[str, Any]:
        flights = [tuple(flight) for flight in self.flights]
        return {"start": self.start, "best": self.best, "flights": flights, "figures": self.figures}

    def restore(self, state: dict[str, Any]) -> None:
        self.start, self.best, self.figures = state["start"], state["best"], state["figures"]
        self.flights = [Flight(*flight) for flight in state["flights"]]

    def abandon_episodes(self) -> None:
        self.start = None


class LQRLearner(ControlLearner):
    @classmethod
    def build_actor(cls, blueprint: Blueprint) -> Gains:
        return Gains(blueprint, is_timed=False)

    def plan(self, problem: Problem, start: np.ndarray) -> Plan:
        return regulator(problem, start)


class ILQRLearner(ControlLearner):
    @classmethod
    def build_actor(cls, blueprint: Blueprint) -> Gains:
        return Replanner(blueprint) if blueprint.settings.receding else Gains(blueprint)

    @property
    def horizon(self) -> int:
        return self.setup.task.max_episode_steps + self.settings.overrun

    def plan(self, problem: Problem, start: np.ndarray) -> Plan:
        window, earlier = Window(problem, start), self.actor.plan
        candidates = window.first_plans(window.guessed(self.horizon))
        if earlier.gains.shape == candidates[0].gains.shape:
            candidates.append(window.followed(earlier))
        else:
            with suppress(Diverged):
                ahead = min(self.settings.receding or steps_in(2, self.setup.task), self.horizon)
                candidates.append(window.piecewise(self.horizon, ahead, 10 * self.settings.tolerance))
        return window.solved(candidates, self.settings.max_iterations, self.settings.tolerance)

    def controller(self, problem: Problem, plan: Plan) -> Gains:
        if isinstance(actor := super().controller(problem, plan), Replanner):
            assert plan.values
            actor.describe(problem, self.setup.reward.terms(), plan.values)
        return actor

    def iterate(self, done: int) -> None:
        if self.settings.model != "corrected" or not done:
            return super().iterate(done)
        problem, current = replace(self.nominal, biases=self._biases()), self.actor.plan
        start = np.mean([flight.observations[0] for flight in self.flights], 0)
        window = Window(problem, start)
        better = window.solved([window.followed(current)], self.settings.max_iterations, self.settings.tolerance)
        self.figures["train/planned_return"] = -better.cost
        kept = np.array([current.act(step, seen[:, None])[:, 0] for step, seen in enumerate(better.observations[:-1])])
        for share in _SHARES:
            actions, gains = (
                kept + share * (better.actions - kept),
                current.gains + share * (better.gains - current.gains),
            )
            flights, is_best = self.try_out(self.controller(problem, replace(better, actions=actions, gains=gains)))
            if is_best:
                self.flights = flights
                return None
        self.figures["train/converged"] = 1
        return None

    def _biases(self) -> np.ndarray:
        """With them the model replays the trials (Abbeel, Quigley and Ng, 2006)."""
        problem, count = self.nominal, min(len(flight.actions) for flight in self.flights)
        missed = [
            seen[1 : count + 1] - np.transpose(problem.model.step(seen[:count].T, taken[:count].T, problem.parameters))
            for seen, taken in self.flights
        ]
        return np.mean(missed, 0)[:, : problem.size]

    def is_finished(self, done: int) -> bool:
        return super().is_finished(done) or "train/converged" in self.figures
