"""Value iteration and policy iteration, on the task's model or in Abbeel and Ng's loop of fit, plan and try."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from rlcli.plugin import GaveUp
from rlcli.plugin.learning import Setup, Transitions, in_blocks
from rlcli_plugins.tabular.actor import TableLearner
from rlcli_plugins.tabular.experience import Experience
from rlcli_plugins.tabular.planner_settings import table_obstacle
from rlcli_plugins.tabular.reading import read_table
from rlcli_plugins.tabular.solving import Plan, Solver
from rlcli_plugins.tabular.table import Table
from rlcli_plugins.tabular.teaching import taught_steps, with_task_rewards


def latest_is_best(returns: np.ndarray) -> bool:
    """The latest plan knows the most, so it loses only to trials that were better by two standard errors."""
    means, trials = returns.mean(1), returns.shape[1]
    variance = returns.var(1, ddof=1).mean() if trials > 1 else 0.0
    return bool(means[-1] >= means.max() - 2 * np.sqrt(2 * variance / trials))


class Planner(TableLearner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.experience = Experience(self.numbering.count, self.n_actions)
        # A row for each plan that was tried: its trials' discounted returns, in the recipe's reward.
        self.returns = np.zeros((0, self.settings.trials or 0))

    @cached_property
    def known(self) -> Table:
        return read_table(self.setup.bare)

    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        for iteration in range(done + 1, self.setup.steps + 1):
            if self.settings.model == "known":
                self._plan_on_known_model()
            else:
                self._fit_plan_and_try()
            after_update(iteration)

    def _as_steps(self, rows: Any = slice(None)) -> Transitions:
        table = self.known
        before, after = (self.numbering.observations(states[rows]) for states in (table.state, table.next_state))
        actions = table.action[rows, None].astype(np.float32)
        ended = np.ones(len(actions), bool)
        return Transitions(before, actions, after, table.terminated[rows], ended, table.reward[rows])

    def _solve(self, table: Table, paid: np.ndarray) -> Plan:
        settings = self.settings
        solver = Solver(table, table.expected(paid), settings.gamma, settings.tolerance, settings.max_sweeps)
        if settings.planned_steps:
            return solver.backward_induction(settings.planned_steps)
        method = solver.policy_iteration if settings.name == "policy_iteration" else solver.value_iteration
        if not (plan := method(self.actor.values())).converged:
            if not len(self.returns):
                self.actor.adopt(plan)
            cause = "With gamma 1, a reward that goes on for ever has no finite value. " * (settings.gamma == 1)
            fix = "Lower gamma, or raise tolerance or max_sweeps."
            raise GaveUp(f"The values did not settle in {settings.max_sweeps:,} sweeps. {cause}{fix}")
        return plan

    def _plan_on_known_model(self) -> None:
        self.actor.adopt(plan := self._solve(self.known, in_blocks(self.setup.reward.score, self._as_steps())))
        self.figures = {"train/solver_iterations": plan.iterations, "train/transitions": len(self.known.state)}
        if self.known.starts is not None:
            self.figures["train/start_value"] = float(self.known.starts @ self.actor.values())

    def expected_steps(self, gamma: float) -> tuple[Transitions, np.ndarray] | None:
        if self.settings.model == "learned" or self.known.starts is None:
            return None
        counts = self.known.visits(self.actor.choices.numpy(), gamma, self.setup.task.max_episode_steps)
        return self._as_steps(taken := np.flatnonzero(counts)), counts[taken]

    def _count_teachers_steps(self) -> None:
        assert self.setup.demonstrations
        steps = taught_steps(self.setup.demonstrations)
        if not table_obstacle(self.setup.task, self.setup.bare):
            steps = with_task_rewards(steps, self.numbering, self.known)
        before, after = self.states_of(steps.observations), self.states_of(steps.next_observations)
        actions, paid = steps.actions[:, 0].astype(int).tolist(), in_blocks(self.setup.reward.score, steps).tolist()
        for step in zip(before, actions, paid, after, steps.terminated.tolist(), strict=True):
            self.experience.add(*step)
        self.experience.taught[before] = True

    def _fit_plan_and_try(self) -> None:
        if not self.experience:
            self._count_teachers_steps()
        if self.setup.inherits and not len(self.returns):
            # It is the plan to beat.
            plan = Plan(self.actor.action_values.numpy().T, self.actor.choices.numpy(), 0)
        else:
            plan = self._solve(table := self.experience.fitted(), table.reward)
        self.returns = np.vstack([self.returns, self._trials(plan.choices)])
        if latest_is_best(self.returns):
            self.actor.adopt(plan)
        self.figures = {
            "train/trial_value": self.returns[-1].mean(),
            "train/transitions": len(self.experience),
        }

    def _trials(self, choices: np.ndarray) -> list[float]:
        """The discounted return of each. Their steps join the experience."""
        env, returns, total, time = self.setup.env, list[float](), 0.0, 0
        (state,) = self.states_of(env.reset())
        while len(returns) < self.settings.trials:
            action = choices.item(time % len(choices), state)
            observations, (reward,), (ended,), (info,) = env.step(np.array([action]))
            (following,) = self.states_of(observations)
            self.experience.add(state, action, float(reward), *(self.ending(info) if ended else (following, False)))
            state, total, time = following, total + self.settings.gamma**time * float(reward), time + 1
            if ended:
                returns.append(total)
                total, time = 0.0, 0
        return returns

    def state(self) -> dict[str, Any]:
        return {"experience": self.experience.state(), "returns": self.returns, "figures": self.figures}

    def restore(self, state: dict[str, Any]) -> None:
        self.experience.restore(state["experience"])
        self.returns, self.figures = state["returns"], state["figures"]
