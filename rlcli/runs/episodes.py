"""Plays whole episodes with a frozen policy."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from rlcli.algorithms.learner import Acting
from rlcli.compiler.conditions import Condition
from rlcli.demonstrations.episodes import Demonstrations
from rlcli.environments.building import Film, build_task
from rlcli.environments.task import Episode, Observation, Task, environment_failure
from rlcli.errors import FOREIGN_ERRORS, RunError, SettingError, SettingErrors
from rlcli.policies.reward import LearnedReward
from rlcli.runs.comparison import RewardComparison
from rlcli.runs.observer import Observer
from rlcli.runs.randomness import isolated, seed_generators
from rlcli.runs.scores import Score
from rlcli.seeding import Stream, condition_seed, episode_seed
from rlcli.trust import Imports


class Transition(NamedTuple):
    observation: Observation
    action: np.ndarray
    reward: float
    next_observation: Observation
    terminated: bool
    truncated: bool


def as_demonstrations(steps: list[Transition], lengths: list[int]) -> Demonstrations:
    last, keys = [steps[row] for row in np.cumsum(lengths) - 1], steps[0].observation
    return Demonstrations(
        observations={key: np.array([step.observation[key] for step in steps]) for key in keys},
        actions=np.array([step.action for step in steps]),
        rewards=None,
        lengths=np.array(lengths),
        final_observations={key: np.array([step.next_observation[key] for step in last]) for key in keys},
        has_final=np.ones(len(last), bool),
        terminated=np.array([step.terminated for step in last]),
    )


@dataclass(frozen=True)
class Player:
    """Episode number n depends on the seed and n alone, not on how many are played or what came before."""

    policy: Acting
    imports: Imports
    seed: int
    deterministic: bool
    observer: Observer
    stream: Stream = Stream.EVALUATION
    on_step: Callable[[Transition], None] | None = None
    # Scored beside the task's own, in the place of `on_step`.
    reward: LearnedReward | None = None
    # After each episode, it is given the values that were drawn, each with the step before which that was.
    on_draws: Callable[[Any], None] | None = None

    def score(self, name: str, condition: Condition, count: int, film: Film | None = None, filmed: int = 0) -> Score:
        """The first `filmed` episodes go through `film`."""
        episodes: list[Episode] = []
        comparison = self.reward and RewardComparison(self.reward)
        player = replace(self, on_step=comparison.add) if comparison else self
        with isolated(threads=1):
            self.observer.playing(name, 0, count)
            for numbers, camera in ((range(filmed), film), (range(filmed, count), None)):
                for episode in player._episodes(condition, numbers, camera):
                    episodes.append(episode)
                    self.observer.playing(name, len(episodes), count)
            learned = comparison.result([episode.length for episode in episodes]) if comparison else None
        successes = [bool(episode.success) for episode in episodes]
        return Score(
            returns=[episode.total_reward for episode in episodes],
            lengths=[episode.length for episode in episodes],
            success_rate=None if all(episode.success is None for episode in episodes) else fmean(successes),
            capped=sum(episode.capped for episode in episodes),
            unstable=sum(episode.unstable for episode in episodes),
            expect=condition.expect,
            learned=learned,
            terms={
                name: sum(episode.terms[name] for episode in episodes) / sum(episode.length for episode in episodes)
                for name in episodes[0].terms
            },
        )

    def _episodes(self, condition: Condition, numbers: range, film: Film | None) -> Iterator[Episode]:
        if not numbers:
            return
        # An environment may draw from the global generators as it is built.
        seed_generators(episode_seed(self.seed, self.stream))
        try:
            task = build_task(condition.environment, self.imports, condition.randomization, scoring=True, film=film)
        except (SettingError, SettingErrors) as error:
            raise RunError(f"The environment could not be built for evaluation: {error}") from error
        with closing(task):
            for number in numbers:
                if task.randomized and self.on_draws:
                    task.randomized.record = []
                start = condition_seed(number, fixed) if (fixed := condition.environment.conditions) else None
                try:
                    episode = self.play(task, episode_seed(self.seed, self.stream, number), condition.cap, start)
                except FOREIGN_ERRORS as error:
                    raise environment_failure(error) from error
                if self.on_draws:
                    self.on_draws(task.randomized.record if task.randomized else [(0, {})])
                yield episode

    def play(self, task: Task, seed: int, cap: int | None, start: int | None = None) -> Episode:
        """`start` is the seed of a fixed condition."""
        seed_generators(seed)
        self.policy.reset()
        observation, masked = task.reset(seed if start is None else start), self.policy.masked
        while True:
            batch = {key: part[None] for key, part in observation.items()}
            action = self.policy.act(batch, task.action_mask() if masked else None, self.deterministic)[0]
            arrival, _, terminated, truncated, info = task.step(action)
            if capped := not task.finished and task.length == cap:
                task.finish(info, capped=True)
            if self.on_step:
                self.on_step(
                    Transition(observation, action, task.score.step_reward, arrival, terminated, truncated or capped)
                )
            if task.finished:
                return task.finished
            observation = arrival
