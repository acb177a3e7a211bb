"""E3: balanced wandering in unknown states, and in known ones a plan either to leave them or to exploit them."""

from dataclasses import replace
from random import random
from typing import Any, NamedTuple

import numpy as np

from rlcli.plugin.learning import Setup
from rlcli_plugins.tabular.experience import Experience
from rlcli_plugins.tabular.solving import Solver
from rlcli_plugins.tabular.stepping import SteppingLearner

# Times in a stage that the exploiting plan is made anew.
_UPDATES = 200


class Escape(NamedTuple):
    """The plan that reaches an unknown state soonest."""

    known: np.ndarray
    chances: np.ndarray
    choices: np.ndarray


class E3Learner(SteppingLearner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.period = max(setup.steps // (_UPDATES * setup.env.num_envs), 1)
        self.experience = Experience(self.numbering.count, self.n_actions)
        self._tries = np.zeros((self.numbering.count, self.n_actions), np.int64)
        self._escape: Escape | None = None

    def _known(self) -> np.ndarray:
        return self._tries.min(1) >= self.settings.known_after

    def _plan_escape(self) -> Escape:
        known, seen = self._known(), self.experience.seen()
        leaves = ~seen.terminated & ~known[seen.next_state]
        table = replace(seen, probability=seen.probability * known[seen.state], terminated=seen.terminated | leaves)
        plan = Solver(table, table.expected(leaves), self.settings.gamma, self.settings.escape_chance).value_iteration()
        return Escape(known, plan.action_values.max(0), plan.choices[0])

    def choose(self, state: int) -> int:
        tries = self._tries[state].tolist()
        if (fewest := min(tries)) < self.settings.known_after:
            least_tried = [action for action, count in enumerate(tries) if count == fewest]
            return least_tried[int(random() * len(least_tried))]
        # A plan serves until it leads to a state that has become known since.
        if not (self._escape and self._escape.known[state]):
            self._escape = self._plan_escape()
        if self._escape.chances[state] >= self.settings.escape_chance:
            return self._escape.choices.item(state)
        return self.actor.choices.numpy().item(state)

    def advance(
        self, copy: int, state: int, action: int, reward: float, arrival: int, terminated: bool, ended: bool
    ) -> int:
        self.experience.add(state, action, reward, arrival, terminated)
        self._tries[state, action] += 1
        return 0 if ended else self.choose(arrival)

    def update_actor(self) -> None:
        """A state that it has never seen keeps any inherited action."""
        table, visited = self.experience.fitted(), self._tries.any(1)
        rewards, gamma = table.expected(table.reward), self.settings.gamma
        # An unvisited state leads to itself, and from 0 its value would take a thousand sweeps to settle each time.
        start = np.where(visited, self.actor.values(), rewards.max(0) / (1 - gamma or 1))
        plan = Solver(table, rewards, gamma).value_iteration(start)
        self.actor.action_values.numpy()[visited] = plan.action_values.T[visited]
        self.actor.choices.numpy()[:, visited] = plan.choices[:, visited]
        self._escape = None
        self.figures = {"train/visited_states": int(visited.sum()), "train/known_states": int(self._known().sum())}

    def state(self) -> dict[str, Any]:
        return super().state() | {"experience": self.experience.state(), "tries": self._tries}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.experience.restore(state["experience"])
        self._tries[:] = state["tries"]
