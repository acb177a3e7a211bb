"""Value iteration and policy iteration."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from rlcli.plugin import GaveUp
from rlcli.plugin.learning import Transitions, in_blocks
from rlcli_plugins.tabular.actor import TableLearner
from rlcli_plugins.tabular.reading import read_table
from rlcli_plugins.tabular.solving import Plan, Solver
from rlcli_plugins.tabular.table import Table


class Planner(TableLearner):
    @cached_property
    def known(self) -> Table:
        return read_table(self.setup.bare)

    def _as_steps(self, table: Table, rows: Any = slice(None)) -> Transitions:
        before, after = (self.numbering.observations(states[rows]) for states in (table.state, table.next_state))
        actions = table.action[rows, None].astype(np.float32)
        ended = np.ones(len(actions), bool)
        return Transitions(before, actions, after, table.terminated[rows], ended, table.reward[rows])

    def _solve(self, table: Table, rewards: np.ndarray) -> Plan:
        settings = self.settings
        solver = Solver(table, rewards, settings.gamma, settings.tolerance, settings.max_sweeps)
        if settings.planned_steps:
            return solver.backward_induction(settings.planned_steps)
        return getattr(solver, settings.name)(self.actor.values())

    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        paid = in_blocks(self.setup.reward.score, self._as_steps(self.known))
        self.actor.adopt(plan := self._solve(self.known, self.known.expected(paid)))
        if not plan.converged:
            raise GaveUp("The values did not settle.")
        after_update(1)

    def expected_steps(self, gamma: float) -> tuple[Transitions, np.ndarray] | None:
        if self.known.starts is None:
            return None
        counts = self.known.visits(self.actor.choices.numpy(), gamma, self.setup.task.max_episode_steps)
        return self._as_steps(self.known, taken := np.flatnonzero(counts)), counts[taken]

    def state(self) -> dict[str, Any]:
        return {"figures": self.figures}

    def restore(self, state: dict[str, Any]) -> None:
        self.figures = state["figures"]
