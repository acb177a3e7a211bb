"""The objective of maximum causal entropy IRL, from imitation's soft backup and occupancy on a sparse table."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse

from rlcli.plugin.learning import imitation
from rlcli_plugins.tabular.table import Table

# The library holds four arrays of (steps, states, actions) at once, so it is given a stretch of the episode at a time.
_STEPS_AT_ONCE = 25


class _SparseDynamics:
    """Stands for imitation's dense array of (states, actions, states), in the two ways in which it is used."""

    def __init__(self, table: Table) -> None:
        self._onward, self._states = table.onward, table.n_states
        self._by_action = [table.onward[x : x + self._states] for x in range(0, table.onward.shape[0], self._states)]
        # The values after a stretch, which the next backup takes in the place of those of the library's last step.
        self.beyond: np.ndarray | None = None

    def __matmul__(self, values: np.ndarray) -> np.ndarray:
        if self.beyond is not None:
            values, self.beyond = self.beyond, None
        return (self._onward @ values).reshape(-1, self._states).T

    def __getitem__(self, index: tuple[slice, int, slice]) -> sparse.csr_array:
        return self._by_action[index[1]]


def soft_solution(
    table: Table, rewards: np.ndarray, starts: np.ndarray, gamma: float, horizon: int
) -> tuple[float, np.ndarray]:
    """The soft value of an episode, and its gradient: the discounted count of each of the (actions, states)."""
    library, dynamics = imitation("algorithms.mce_irl"), _SparseDynamics(table)
    task: Any = SimpleNamespace(state_dim=table.n_states, action_dim=table.n_actions, transition_matrix=dynamics)
    # The table gives 0 after a termination. Entropy is counted from the uniform policy's, or it would pay for living.
    relative = rewards.T - np.log(table.n_actions)
    stretches = [range(horizon)[first : first + _STEPS_AT_ONCE] for first in range(0, horizon, _STEPS_AT_ONCE)]
    values, policies = np.zeros(table.n_states), []
    for times in reversed(stretches):
        task.horizon, dynamics.beyond = len(times) + 1, values
        # The library takes a reward for each state. With a leading axis, one for each action broadcasts as well.
        (values, *_), _, policy = library.mce_partition_fh(task, reward=relative[None], discount=gamma)
        policies.append(policy[:-1])
    task.initial_state_dist, counts = starts, np.zeros(relative.shape)
    for times in stretches:
        task.horizon, policy = len(times), policies.pop()
        # Left to find the policy itself, it would not discount. Its own sum also counts a step past the horizon.
        *occupancies, task.initial_state_dist = library.mce_occupancy_measures(task, reward=relative, pi=policy)[0]
        for discount, occupancy, chances in zip(gamma ** np.array(times), occupancies, policy, strict=True):
            counts += (discount * occupancy)[:, None] * chances
    return float(starts @ values), counts.T
