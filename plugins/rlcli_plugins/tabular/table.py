"""A sparse model of a task with finitely many states and actions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

# An episode with no time limit is followed for this many steps, as in evaluation.
_LONGEST_EPISODE = 10_000
_NEGLIGIBLE = 1e-15


@dataclass
class Table:
    """One row for each transition that exists. States and actions count from 0.

    A pair is numbered action * n_states + state, so that the best action is a maximum over whole rows of memory.
    """

    n_states: int
    n_actions: int
    state: np.ndarray
    action: np.ndarray
    probability: np.ndarray
    next_state: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    # The chance that an episode starts in each state, where it is known.
    starts: np.ndarray | None = None

    @cached_property
    def pair(self) -> np.ndarray:
        return self.pairs(self.state, self.action)

    def pairs(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        return actions.astype(np.int32) * np.int32(self.n_states) + states

    @cached_property
    def onward(self) -> sparse.csr_array:
        """(pairs, states): the chance that the episode goes on from each next state."""
        going, shape = ~self.terminated, (self.n_actions * self.n_states, self.n_states)
        rows, columns = (index[going].astype(np.int32) for index in (self.pair, self.next_state))
        return sparse.csr_array((self.probability[going], (rows, columns)), shape)

    def expected(self, values: np.ndarray | float) -> np.ndarray:
        """(actions, states): the mean of a number that each row has."""
        sums = np.bincount(self.pair, self.probability * values, self.n_actions * self.n_states)
        return sums.reshape(self.n_actions, self.n_states)

    def visits(self, choices: np.ndarray, gamma: float, limit: int | None) -> np.ndarray:
        """Each row's expected discounted count in an episode. Step t takes the actions `choices[t % len(choices)]`."""
        assert self.starts is not None
        states, here, counts = np.arange(self.n_states), self.starts, np.zeros(self.n_actions * self.n_states)
        for time in range(limit or _LONGEST_EPISODE):
            if not time or len(choices) > 1:
                taken = self.pairs(states, choices[time % len(choices)])
                forward = self.onward[taken].T
            counts[taken] += here
            if (here := gamma * (forward @ here)).sum() < _NEGLIGIBLE:
                break
        return counts[self.pair] * self.probability
