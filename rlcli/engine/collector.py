"""Steps a batch of environments under a policy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

# It maps observations to the actions to take, followed by any other arrays that should be kept with them.
Chooser = Callable[[Any], Sequence[np.ndarray]]


class Transition(NamedTuple):
    observation: Any
    choice: Sequence[np.ndarray]
    rewards: np.ndarray
    ended: np.ndarray
    infos: list[dict[str, Any]]
    next_observation: Any


class Cut(NamedTuple):
    """An episode that was truncated, and so has a value beyond its end."""

    step: int
    copy: int
    # A batch of one.
    last_observation: Any


@dataclass
class Rollout:
    """Each array is (steps, copies, ...). `choices` has one array for each that the chooser returned."""

    observations: Any
    choices: list[np.ndarray]
    rewards: np.ndarray
    ended: np.ndarray
    cuts: list[Cut]
    next_observation: Any

    def bootstrap(self, value_of: Callable[[Any], np.ndarray], gamma: float) -> None:
        """Adds to each truncated episode's last reward the discounted value of where it stopped."""
        for cut in self.cuts:
            self.rewards[cut.step, cut.copy] += gamma * value_of(cut.last_observation).item()

    def advantages(self, values: np.ndarray, next_values: np.ndarray, gamma: float, gae_lambda: float) -> np.ndarray:
        """Generalized advantage estimates. `next_values` are those of `next_observation`."""
        discounts = np.float32(gamma) * ~self.ended
        advantages = self.rewards + discounts * np.concatenate([values[1:], next_values.reshape(1, -1)]) - values
        later = np.zeros_like(advantages[0])
        for advantage, decay in zip(advantages[::-1], (gae_lambda * discounts)[::-1], strict=True):
            advantage += decay * later
            later = advantage
        return advantages


def transitions(env: VecEnv, observation: Any, choose: Chooser) -> Iterator[Transition]:
    """Takes one more step for each item that is asked for."""
    while True:
        choice = choose(observation)
        env.step_async(choice[0])
        following, rewards, ended, infos = env.step_wait()
        yield Transition(observation, choice, rewards, ended, infos, following)
        observation = following


def collect(env: VecEnv, observation: Any, choose: Chooser, steps: int) -> Rollout:
    keys = list(observation) if isinstance(observation, dict) else []
    columns, cuts = list[np.ndarray](), []
    for step, taken in zip(range(steps), transitions(env, observation, choose), strict=False):
        seen = [taken.observation[key] for key in keys] or [taken.observation]
        row = (taken.rewards, taken.ended, *seen, *taken.choice)
        columns = columns or [np.empty((steps, *part.shape), part.dtype) for part in row]
        for column, part in zip(columns, row, strict=False):
            column[step] = part
        for copy in taken.ended.nonzero()[0]:
            if taken.infos[copy]["TimeLimit.truncated"]:
                last = taken.infos[copy]["terminal_observation"]
                cuts.append(Cut(step, int(copy), {key: last[key][None] for key in keys} or last[None]))
    rewards, ended, *rest = columns
    observations = dict(zip(keys, rest, strict=False)) or rest[0]
    return Rollout(observations, rest[len(seen) :], rewards, ended, cuts, taken.next_observation)
