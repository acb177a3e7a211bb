"""Dynamic programming on a sparse model. Rewards and action values are (actions, states)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import bicgstab

from rlcli_plugins.tabular.table import Table

_MOST_SOLVER_STEPS = 1000


class Plan(NamedTuple):
    # Of the first step, if there is a horizon.
    action_values: np.ndarray
    # (steps, states), with one step unless there is a horizon.
    choices: np.ndarray
    iterations: int
    converged: bool = True


@dataclass
class Solver:
    table: Table
    rewards: np.ndarray
    gamma: float
    # The error that the values may have, as a share of the largest reward.
    tolerance: float = 1e-6
    max_sweeps: int = 100_000

    def __post_init__(self) -> None:
        self._error = self.tolerance * (np.abs(self.rewards).max() or 1.0)
        self._states = np.arange(self.table.n_states)
        self._can_end = bool((self.table.onward.sum(1) < 1 - 1e-12).any())

    def _backup(self, values: np.ndarray) -> np.ndarray:
        action_values = (self.table.onward @ (self.gamma * values)).reshape(self.rewards.shape)
        action_values += self.rewards
        return action_values

    def _settle(self, sweep: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> tuple[np.ndarray, int, bool]:
        """The fixed point lies between the least and the most that the last change could still add (MacQueen, 1966)."""
        reach = self.gamma / (1 - self.gamma) if self.gamma < 1 else 1.0
        for count in range(1, self.max_sweeps + 1):
            before, values = values, sweep(values)
            change = values - before
            low, high = change.min(), change.max()
            if self._can_end or self.gamma == 1:
                # The value after an episode's end never changes.
                low, high = min(low, 0.0), max(high, 0.0)
            if reach * (high - low) <= self._error:
                return values + (0.0 if self._can_end else reach * (low + high) / 2), count, True
        return values, self.max_sweeps, False

    def _improved(self, action_values: np.ndarray, choices: np.ndarray, margin: float) -> np.ndarray:
        is_beaten = action_values.max(0) > action_values[choices, self._states] + margin
        return np.where(is_beaten, action_values.argmax(0), choices)

    def value_iteration(self, values: np.ndarray | None = None) -> Plan:
        if self.gamma == 1:
            return self._undiscounted()
        start = np.zeros(self.table.n_states) if values is None else values
        values, sweeps, converged = self._settle(lambda values: self._backup(values).max(0), start)
        action_values = self._backup(values)
        return Plan(action_values, action_values.argmax(0)[None], sweeps, converged)

    def _undiscounted(self) -> Plan:
        """Waiting ties with going on, so a state keeps the action that first gave it its value."""
        choices = np.zeros(self.table.n_states, np.intp)

        def sweep(values: np.ndarray) -> np.ndarray:
            choices[:] = self._improved(action_values := self._backup(values), choices, 1e-6 * self._error)
            return action_values.max(0)

        values, sweeps, converged = self._settle(sweep, np.zeros(self.table.n_states))
        return Plan(self._backup(values), choices[None], sweeps, converged)

    def backward_induction(self, horizon: int) -> Plan:
        values = np.zeros(self.table.n_states)
        choices = np.empty((horizon, self.table.n_states), np.min_scalar_type(self.table.n_actions - 1))
        for time in reversed(range(horizon)):
            action_values = self._backup(values)
            values, choices[time] = action_values.max(0), action_values.argmax(0)
        return Plan(action_values, choices, horizon)

    def _evaluate(self, choices: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, int, bool]:
        """A factorization may fill in to the square of the states. Sweeps finish what BiCGSTAB leaves."""
        onward = self.gamma * self.table.onward[self.table.pairs(self._states, choices)]
        rewards, system = self.rewards[choices, self._states], sparse.eye_array(len(values), format="csr") - onward
        accuracy = (1 - self.gamma) * self._error / 4
        with np.errstate(all="ignore"):
            solved = bicgstab(system, rewards, values, rtol=0, atol=accuracy, maxiter=_MOST_SOLVER_STEPS)[0]
            is_closer = np.abs(system @ solved - rewards).max() < np.abs(system @ values - rewards).max()
        return self._settle(lambda values: rewards + onward @ values, solved if is_closer else values)

    def policy_iteration(self, values: np.ndarray | None = None) -> Plan:
        values = np.zeros(self.table.n_states) if values is None else values
        choices, iterations, converged = self._backup(values).argmax(0), 0, False
        while not converged and iterations < self.max_sweeps:
            (values, _, settled), iterations = self._evaluate(choices, values), iterations + 1
            # Without a margin, rounding could swap equal actions for ever.
            before, choices = choices, self._improved(self._backup(values), choices, (1 - self.gamma) * self._error)
            converged = settled and np.array_equal(before, choices)
            if not settled:
                break
        return Plan(self._backup(values), choices[None], iterations, converged)
