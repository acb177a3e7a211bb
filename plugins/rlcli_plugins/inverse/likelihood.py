"""The objective of maximum causal entropy IRL, from imitation's soft backup and occupancy on a sparse table."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse

from rlcli.plugin.learning import imitation
from rlcli_plugins.tabular.table import Table


class _SparseDynamics:
    """Stands for imitation's dense array of (states, actions, states), in the two ways in which it is used."""

    def __init__(self, table: Table) -> None:
        self._onward, self._states = table.onward, table.n_states
        self._by_action = [table.onward[x : x + self._states] for x in range(0, table.onward.shape[0], self._states)]

    def __matmul__(self, values: np.ndarray) -> np.ndarray:
        return (self._onward @ values).reshape(-1, self._states).T

    def __getitem__(self, index: tuple[slice, int, slice]) -> sparse.csr_array:
        return self._by_action[index[1]]


def soft_solution(
    table: Table, rewards: np.ndarray, starts: np.ndarray, gamma: float, horizon: int
) -> tuple[float, np.ndarray]:
    """The soft value of an episode, and its gradient: the discounted count of each of the (actions, states)."""
    library = imitation("algorithms.mce_irl")
    task: Any = SimpleNamespace(horizon=horizon, state_dim=table.n_states, action_dim=table.n_actions)
    task.transition_matrix, task.initial_state_dist = _SparseDynamics(table), starts
    # The table gives 0 after a termination. Entropy is counted from the uniform policy's, or it would pay for living.
    relative = rewards.T - np.log(table.n_actions)
    # The library takes a reward for each state. With a leading axis, one for each action broadcasts as well.
    values, _, policy = library.mce_partition_fh(task, reward=relative[None], discount=gamma)
    # Left to find the policy itself, it would not discount. Its own sum also counts a step past the horizon.
    occupancy = library.mce_occupancy_measures(task, reward=relative, pi=policy)[0][:horizon]
    occupancy *= gamma ** np.arange(horizon)[:, None]
    return float(starts @ values[0]), np.einsum("ts,tsa->as", occupancy, policy)
