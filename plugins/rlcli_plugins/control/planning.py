"""Iterative LQR (Li and Todorov, 2004)."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rlcli_plugins.control.expansion import quadratized
from rlcli_plugins.control.problem import Problem
from rlcli_plugins.control.riccati import Linear, Quadratic, backward

# The shares of a step that the line search tries, all at once.
_SHARES = np.array([1, 0.7, 0.4, 0.2, 0.1, 0.03, 0.01, 0.0])
_LEAST_DAMPING, _MOST_DAMPING = 1e-6, 1e10
_PIECE_ITERATIONS = 20


class Diverged(Exception):
    """No finite plan was found."""


@dataclass(frozen=True)
class Plan:
    """At each step, the action is the planned one, plus the gains times the state's distance from the planned one."""

    # One more than the actions.
    observations: np.ndarray
    actions: np.ndarray
    gains: np.ndarray
    cost: float = np.inf
    # The cost to go, around each planned state.
    values: Quadratic | None = None

    def part(self, first: int, count: int) -> "Plan":
        """Its last step is repeated as far as needed."""
        steps = first + np.arange(count + 1)
        actions, gains = (rows.take(steps[:-1], 0, mode="clip") for rows in (self.actions, self.gains))
        return Plan(self.observations.take(steps, 0, mode="clip"), actions, gains)

    def act(self, step: int, observation: np.ndarray) -> np.ndarray:
        """For a column of each case."""
        size = self.gains.shape[-1]
        return self.actions[step, :, None] + self.gains[step] @ (
            observation[:size] - self.observations[step, :size, None]
        )


class Ending(NamedTuple):
    """The cost to go from the end of a window, around a state."""

    state: np.ndarray
    value: Quadratic


@dataclass(frozen=True)
class Window:
    """The steps of a problem from number `first`, at which `start` is observed."""

    problem: Problem
    start: np.ndarray
    first: int = 0
    ending: Ending | None = None

    @np.errstate(all="ignore")
    def followed(self, plan: Plan, shifts: np.ndarray | None = None) -> Plan:
        """Where the plan leads in the model, under the best share of the shifts."""
        problem, shares = self.problem, np.zeros(1) if shifts is None else _SHARES
        count, low, high = len(plan.actions), problem.low[:, None], problem.high[:, None]
        seen, taken = np.empty((count + 1, len(self.start), len(shares))), np.zeros((*plan.actions.shape, len(shares)))
        seen[0] = self.start[:, None]
        if shifts is not None:
            taken += shifts[..., None] * shares
        for step in range(count):
            taken[step] = np.minimum(np.maximum(taken[step] + plan.act(step, seen[step]), low), high)
            seen[step + 1] = problem.advance(self.first + step, seen[step], taken[step])
        cases = (x.swapaxes(0, 1).reshape(x.shape[1], -1) for x in (seen[:-1], taken, seen[1:]))
        costs = problem.cost(np.repeat(self.first + np.arange(count), len(shares)), *cases).reshape(count, -1).sum(0)
        if self.ending:
            gap, (hessian, gradient) = seen[-1, : problem.size] - self.ending.state[:, None], self.ending.value
            costs += gradient @ gap + (gap * (hessian @ gap)).sum(0) / 2
        costs[~(np.isfinite(costs) & np.isfinite(seen).all((0, 1)))] = np.inf
        best = costs.argmin()
        return replace(plan, observations=seen[..., best], actions=taken[..., best], cost=float(costs[best]))

    @np.errstate(all="ignore")
    def regulated(self, plan: Plan, damping: float = 0.0, bounded: bool = True) -> tuple[Plan, np.ndarray]:
        """With the gains of LQR around it, and the shifts that LQR advises. It need not obey the model."""
        problem, size, around = self.problem, self.problem.size, (self.first, plan.observations[:-1], plan.actions)
        following, slopes = problem.linearized(*around)
        dynamics, final = Linear(slopes, (following - plan.observations[1:])[:, :size]), None
        costs = quadratized(problem.cost, *around, following, slopes)
        bounds = (problem.low - plan.actions, problem.high - plan.actions) if bounded else None
        if self.ending:
            (hessian, gradient), gap = self.ending.value, plan.observations[-1, :size] - self.ending.state
            final = Quadratic(hessian, gradient + hessian @ gap)
        while True:
            try:
                found = backward(dynamics, costs, final, damping, bounds)
                return replace(plan, gains=found.gains, values=found.values), found.shifts
            except np.linalg.LinAlgError:
                if (damping := max(10 * damping, _LEAST_DAMPING)) > _MOST_DAMPING:
                    raise

    def improved(self, plan: Plan, damping: float = 0.0) -> Plan:
        """After one iteration. Its cost is infinite if that failed."""
        try:
            return self.followed(*self.regulated(plan, damping))
        except np.linalg.LinAlgError:
            return replace(plan, cost=np.inf)

    def guessed(self, count: int) -> Plan:
        """The model's guess at the states, which no actions need reach."""
        problem, seen = self.problem, [self.start[:, None]]
        for _ in range(count):
            seen.append(np.asarray(problem.model.guess(seen[-1]), float))
        # Slightly uneven, or a symmetric start, such as a hanging pendulum, would be a minimum.
        middle, swing = (problem.low + problem.high) / 2, 0.005 * (problem.high - problem.low)
        actions = np.clip(0, problem.low, problem.high) if (problem.low < 0).all() else middle
        actions = np.clip(actions + swing * np.cos(0.3 * np.arange(count))[:, None], problem.low, problem.high)
        return Plan(np.array(seen)[..., 0], actions, np.zeros((count, len(middle), problem.size)))

    @np.errstate(all="ignore")
    def trimmed(self, guess: Plan) -> Plan:
        """With the actions that come nearest to its states. With no thrust, say, tilting would seem to do nothing."""
        problem, size = self.problem, self.problem.size
        following, slopes = problem.linearized(self.first, guess.observations[:-1], guess.actions)
        missed = np.nan_to_num((guess.observations[1:] - following)[:, :size, None])
        actions = guess.actions + (np.linalg.pinv(np.nan_to_num(slopes[..., size:]), 1e-6) @ missed)[..., 0]
        return replace(guess, actions=actions.clip(problem.low, problem.high))

    def first_plans(self, guess: Plan) -> list[Plan]:
        """An unstable system needs feedback from the start, and one that must swing up is better without."""
        return [self.improved(self.trimmed(guess)), self.followed(guess)]

    def piecewise(self, count: int, ahead: int, tolerance: float) -> Plan:
        """Plans a short way ahead again and again. One long plan often ends in a poor minimum."""
        pieces, stride = list[Plan](), -(-ahead // 4)
        for first in range(0, count, stride):
            window = Window(self.problem, pieces[-1].observations[stride] if pieces else self.start, self.first + first)
            if pieces:
                candidates = [window.followed(pieces[-1].part(stride, ahead))]
            else:
                candidates = window.first_plans(window.guessed(ahead))
            pieces.append(window.solved(candidates, _PIECE_ITERATIONS, tolerance))
        kept = [(piece.observations[:stride], piece.actions[:stride], piece.gains[:stride]) for piece in pieces]
        observations, actions, gains = map(np.concatenate, zip(*kept, strict=True))
        return self.followed(Plan(observations, actions, gains).part(0, count))

    def _descended(self, plan: Plan, iterations: int, tolerance: float) -> Plan:
        damping = 0.0
        for _ in range(iterations):
            gain = plan.cost - (trial := self.improved(plan, damping)).cost
            plan, is_small = trial if gain > 0 else plan, gain <= tolerance * abs(plan.cost)
            if is_small and (gain > 0 or damping > 1):
                break
            damping = max(100 * damping, 1e-3) if is_small else damping / 10
        return plan

    def solved(self, candidates: list[Plan], iterations: int, tolerance: float) -> Plan:
        """From each of the candidates that costs about as little as any. They must obey the model."""
        if not np.isfinite(least := min(plan.cost for plan in candidates)):
            raise Diverged("the model or the reward is not finite along any first plan")
        found = [self._descended(plan, iterations, tolerance) for plan in candidates if plan.cost <= least + abs(least)]
        try:
            # Were one action held at its bound, the others' gains would grow too large for any real system.
            return self.regulated(min(found, key=lambda plan: plan.cost), bounded=False)[0]
        except np.linalg.LinAlgError:
            raise Diverged("the model or the reward has no finite slopes around the plan") from None
