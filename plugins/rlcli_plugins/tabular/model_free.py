"""Monte Carlo, SARSA, SARSA(λ) and Q-learning. An entry of the table is numbered state * n_actions + action."""

from random import random
from typing import Any

import numpy as np

from rlcli.plugin import value_at
from rlcli.plugin.learning import Setup
from rlcli_plugins.tabular.stepping import SteppingLearner

# The nth visit's step is n to this power. With -1, early targets would take far too long to forget.
_STEP_POWER = -0.7
# An inherited value counts as this many visits, or the first step would overwrite it.
_INHERITED_VISITS, _INHERITED_EPSILON = 100, 0.1
_FAINTEST_TRACE = 1e-3
# Where there is no time limit, Monte Carlo waits no longer than this for an episode's end.
_LONGEST_WAIT = 1000


class ModelFreeLearner(SteppingLearner):
    period = 50

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.gamma, self.table = self.settings.gamma, self.actor.action_values.numpy()
        self.table[:], self.visit_counts = self.settings.initial_value, np.zeros(self.table.size, np.int64)
        # A view reads and writes single numbers several times as fast as an array does.
        self.values: Any = self.table.reshape(-1).data
        self._visits: Any = self.visit_counts.data
        self._changed: set[int] = set()
        # What each copy keeps of its episode so far: a number for each of some entries.
        self.pending: list[list[tuple[int, float]]] = [[] for _ in range(setup.env.num_envs)]

    def inherit(self, weights: Any, algorithm: str) -> None:
        super().inherit(weights, algorithm)
        self.visit_counts[self.table.ravel() != 0] = _INHERITED_VISITS
        self.table[self.table == 0] = self.settings.initial_value

    def follow_schedules(self, share_done: float) -> None:
        rate, epsilon = self.settings.learning_rate, self.settings.epsilon
        usual = (_INHERITED_EPSILON if self.setup.inherits else 1.0) * (1 - share_done) ** 2
        self._rate = None if rate is None else value_at(rate, share_done)
        self._epsilon = self.figures["train/epsilon"] = usual if epsilon is None else value_at(epsilon, share_done)

    def choose(self, state: int) -> int:
        count = self.n_actions
        if random() < self._epsilon:
            return int(random() * count)
        row = self.values[state * count : (state + 1) * count].tolist()
        if (ties := row.count(best := max(row))) == 1:
            return row.index(best)
        return [action for action, value in enumerate(row) if value == best][int(random() * ties)]

    def visit(self, entry: int) -> float:
        """Gives the step size."""
        self._visits[entry] = visits = self._visits[entry] + 1
        self._changed.add(entry)
        return visits**_STEP_POWER if self._rate is None else self._rate

    def move(self, entry: int, target: float) -> None:
        self.values[entry] += self.visit(entry) * (target - self.values[entry])

    def choose_and_value(self, arrival: int, terminated: bool) -> tuple[int, float]:
        """An episode that a time limit cut still has the value of where it stopped."""
        if terminated:
            return 0, 0.0
        return (action := self.choose(arrival)), self.values[arrival * self.n_actions + action]

    def update_actor(self) -> None:
        states = np.fromiter(self._changed, np.intp) // self.n_actions
        self.actor.choices.numpy()[0, states] = self.table[states].argmax(1)
        self._changed = self.still_changing()

    def still_changing(self) -> set[int]:
        """The entries that may change without another visit."""
        return set()

    def state(self) -> dict[str, Any]:
        pending = [np.array(own, float).reshape(-1, 2) for own in self.pending]
        return super().state() | {"visits": self.visit_counts, "pending": pending}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.visit_counts[:] = state["visits"]
        self.pending = [[(int(entry), number) for entry, number in own.tolist()] for own in state["pending"]]
        self._changed = self.still_changing()

    def abandon_episodes(self) -> None:
        super().abandon_episodes()
        self.pending = [[] for _ in self.pending]


class QLearner(ModelFreeLearner):
    def advance(
        self, copy: int, state: int, action: int, reward: float, arrival: int, terminated: bool, ended: bool
    ) -> int:
        count = self.n_actions
        later = 0.0 if terminated else max(self.values[arrival * count : (arrival + 1) * count])
        self.move(state * count + action, reward + self.gamma * later)
        return 0 if ended else self.choose(arrival)


class SarsaLearner(ModelFreeLearner):
    def advance(
        self, copy: int, state: int, action: int, reward: float, arrival: int, terminated: bool, ended: bool
    ) -> int:
        next_action, later = self.choose_and_value(arrival, terminated)
        self.move(state * self.n_actions + action, reward + self.gamma * later)
        return next_action


class TraceLearner(ModelFreeLearner):
    """What is pending is each entry's trace, times its step size."""

    def advance(
        self, copy: int, state: int, action: int, reward: float, arrival: int, terminated: bool, ended: bool
    ) -> int:
        next_action, later = self.choose_and_value(arrival, terminated)
        values, latest, decay = self.values, state * self.n_actions + action, self.gamma * self.settings.trace_decay
        error, step = reward + self.gamma * later - values[latest], self.visit(latest)
        values[latest] += step * error
        faintest, kept = _FAINTEST_TRACE * step, [(latest, step * decay)]
        for entry, trace in self.pending[copy]:
            if entry != latest and trace > faintest:
                values[entry] += trace * error
                kept.append((entry, trace * decay))
        self.pending[copy] = [] if ended else kept
        return next_action

    def still_changing(self) -> set[int]:
        return {entry for own in self.pending for entry, _ in own}


class MonteCarloLearner(ModelFreeLearner):
    """What is pending is each step's entry and reward."""

    def advance(
        self, copy: int, state: int, action: int, reward: float, arrival: int, terminated: bool, ended: bool
    ) -> int:
        (episode := self.pending[copy]).append((state * self.n_actions + action, reward))
        next_action, later = self.choose_and_value(arrival, terminated)
        if ended or (len(episode) == _LONGEST_WAIT and not self.setup.task.max_episode_steps):
            # Going backwards, an entry's first visit is written last.
            returns = {}
            for entry, paid in reversed(episode):
                returns[entry] = later = paid + self.gamma * later
            for entry, target in returns.items():
                self.move(entry, target)
            episode.clear()
        return next_action
