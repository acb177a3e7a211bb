"""Fits the weights under which a noisily optimal policy has the teacher's features."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import optimize, sparse

from rlcli.plugin import InputError
from rlcli.plugin.learning import Transitions
from rlcli_plugins.inverse.likelihood import soft_solution
from rlcli_plugins.inverse.linear import LinearModel
from rlcli_plugins.tabular.reading import read_table
from rlcli_plugins.tabular.table import Table


class MaxEntropyModel(LinearModel):
    @cached_property
    def weights(self) -> np.ndarray:  # type: ignore[override]
        """Fitted when they are first needed, so that a resumed run does not fit them again."""
        settings, table, horizon = self.settings, read_table(self.setup.bare), self.setup.task.max_episode_steps
        assert horizon
        features, teacher, starts = self._of_pairs(table), self.teachers_features(), self._starts(table)
        if not features.count_nonzero():
            raise InputError("reward.features: each is 0 in every step of this task, so no reward can be fitted.")

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            rewards = (features @ weights).reshape(table.n_actions, -1)
            value, counts = soft_solution(table, rewards, starts, settings.gamma, horizon)
            penalty = settings.penalty * weights
            gradient = counts.ravel() @ features / self.episode_length - teacher + penalty
            return value / self.episode_length - weights @ (teacher - penalty / 2), gradient

        limits = {"maxiter": settings.iterations, "gtol": settings.tolerance, "ftol": 0, "maxcor": 30}
        fit = optimize.minimize(loss, np.zeros(len(teacher)), jac=True, method="L-BFGS-B", options=limits)
        distance = float(np.linalg.norm(fit.jac - settings.penalty * fit.x))
        self.figures = {"iterations": fit.nit, "gradient": float(np.abs(fit.jac).max()), "distance": distance}
        self.save_weights(fit.x)
        return fit.x

    def _of_pairs(self, table: Table) -> sparse.csr_array:
        """(pairs, features): the mean over where each action may lead."""
        before, after = ({"obs": states[:, None]} for states in (table.state, table.next_state))
        actions, ends = table.action[:, None].astype(np.float32), table.terminated
        steps = Transitions(before, actions, after, ends, ends, np.zeros(len(ends)))
        of_rows = sparse.vstack([sparse.csr_array(matrix.T) for _, matrix in self.features.blocks(steps)])
        shape = (table.n_actions * table.n_states, len(steps))
        return sparse.csr_array((table.probability, (table.pair, np.arange(len(steps)))), shape) @ of_rows

    def _starts(self, table: Table) -> np.ndarray:
        """The teacher's own, since no reward could account for the luck of where it started."""
        shown = self.setup.demonstrations
        assert shown
        first = shown.take(shown.starts).observations["obs"][:, 0]
        return np.bincount(first, minlength=table.n_states) / len(first)

    def state(self) -> dict[str, Any]:
        return {"weights": self.weights}

    def restore(self, state: dict[str, Any]) -> None:
        self.weights = state["weights"]
