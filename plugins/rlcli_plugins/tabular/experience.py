"""Counts real steps, and fits a table to them by maximum likelihood."""

from array import array
from typing import Any

import numpy as np
from scipy import sparse

from rlcli_plugins.tabular.table import Table

# As a share of the largest reward: too little to outweigh a real difference, and enough to break a tie.
_CURIOSITY = 1e-6


def _neighbours(seen: Table, taught: np.ndarray) -> sparse.csr_array:
    """A row for each state: itself and, unless it is taught, those that came just before or after it."""
    going, shape = ~seen.terminated, (seen.n_states, seen.n_states)
    followed = sparse.csr_array((seen.probability[going], (seen.state[going], seen.next_state[going])), shape)
    adjacent = sparse.diags_array(1.0 - taught) @ (followed + followed.T)
    return sparse.csr_array(adjacent + sparse.eye_array(seen.n_states))


class Experience:
    def __init__(self, n_states: int, n_actions: int) -> None:
        self.n_states, self.n_actions = n_states, n_actions
        # The states in which a teacher was seen to act.
        self.taught = np.zeros(n_states, bool)
        # Each transition that was seen has a row, which its code finds.
        self._rows: dict[int, int] = {}
        self._codes, self._counts, self._paid = array("q"), array("q"), array("d")

    def add(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        code = ((state * self.n_actions + action) * self.n_states + next_state) * 2 + terminated
        if (row := self._rows.setdefault(code, len(self._codes))) == len(self._codes):
            self._codes.append(code)
            self._counts.append(0)
            self._paid.append(0.0)
        self._counts[row] += 1
        self._paid[row] += reward

    def seen(self) -> Table:
        """A pair of state and action that was never tried has no rows."""
        codes, counts = np.array(self._codes), np.array(self._counts)
        pair, next_state = np.divmod(codes // 2, self.n_states)
        state, action = np.divmod(pair, self.n_actions)
        chances, rewards = counts / np.bincount(pair, counts)[pair], np.array(self._paid) / counts
        return Table(self.n_states, self.n_actions, state, action, chances, next_state, rewards, codes % 2 == 1)

    def fitted(self) -> Table:
        """An untried action is taken to pay as a usual step does, and to lead to any of the state's neighbours.

        So a plan tries something new only where all that was tried does worse than a step at random. In a
        taught state it must do worse than waiting.
        """
        seen = self.seen()
        action, state = np.nonzero(seen.expected(1.0) == 0)
        reached = _neighbours(seen, self.taught)[state]
        degrees, going = np.diff(reached.indptr), seen.reward[~seen.terminated]
        usual = np.median(going) if len(going) else min(seen.reward.min(), 0.0)
        guessed = usual + _CURIOSITY * (np.abs(seen.reward).max() or 1.0) * (1 + np.random.random(len(state)))
        columns = (
            (seen.state, state.repeat(degrees)),
            (seen.action, action.repeat(degrees)),
            (seen.probability, (1 / degrees).repeat(degrees)),
            (seen.next_state, reached.indices),
            (seen.reward, guessed.repeat(degrees)),
            (seen.terminated, np.zeros(reached.nnz, bool)),
        )
        return Table(self.n_states, self.n_actions, *map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self._codes)

    def state(self) -> list[np.ndarray]:
        return [np.array(column) for column in (self._codes, self._counts, self._paid, self.taught)]

    def restore(self, state: Any) -> None:
        codes, counts, paid, self.taught[:] = (column.tolist() for column in state)
        self._codes, self._counts, self._paid = array("q", codes), array("q", counts), array("d", paid)
        self._rows = {code: row for row, code in enumerate(self._codes)}
