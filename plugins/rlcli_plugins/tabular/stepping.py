"""The loop of a learner that learns from one step at a time, in each copy of the environment."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from rlcli.plugin.learning import Setup
from rlcli_plugins.tabular.actor import TableLearner


class SteppingLearner(TableLearner):
    # Steps of every copy between two updates of the actor.
    period: int

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        # Where each copy is, and the action that it is about to take.
        self._states: list[int] = []
        self._actions: list[int] = []

    @abstractmethod
    def choose(self, state: int) -> int: ...

    @abstractmethod
    def advance(
        self, copy: int, state: int, action: int, reward: float, arrival: int, terminated: bool, ended: bool
    ) -> int:
        """Learns from a step, and gives the next action, which is not taken if the episode `ended`."""

    @abstractmethod
    def update_actor(self) -> None: ...

    def follow_schedules(self, share_done: float) -> None:
        """Called before each period."""

    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        env, steps = self.setup.env, self.setup.steps
        while done < steps:
            self.follow_schedules(done / steps)
            if not self._states:
                self._states = self.states_of(env.reset())
                self._actions = [self.choose(state) for state in self._states]
            for _ in range(count := min(self.period, -((done - steps) // env.num_envs))):
                self._step(env)
            self.update_actor()
            after_update(done := done + count * env.num_envs)

    def _step(self, env: Any) -> None:
        states, actions = self._states, self._actions
        env.step_async(np.array(actions))
        observations, rewards, endings, infos = env.step_wait()
        self._states = following = self.states_of(observations)
        for copy, (reward, ended) in enumerate(zip(rewards.tolist(), endings.tolist(), strict=True)):
            if ended:
                arrival, terminated = self.ending(infos[copy])
                self.advance(copy, states[copy], actions[copy], reward, arrival, terminated, True)
                actions[copy] = self.choose(following[copy])
            else:
                actions[copy] = self.advance(copy, states[copy], actions[copy], reward, following[copy], False, False)

    def state(self) -> dict[str, Any]:
        return {"states": self._states, "actions": self._actions, "figures": self.figures}

    def restore(self, state: dict[str, Any]) -> None:
        self._states, self._actions, self.figures = state["states"], state["actions"], state["figures"]

    def abandon_episodes(self) -> None:
        self._states = []
