"""Steps all the copies of an `ArrayTask` or a declared task in one call, and leaves each as its own step would have."""

from typing import Any

import numpy as np
from gymnasium.wrappers import OrderEnforcing, TimeLimit

from rlcli.environments.formats import PLAIN, all_finite
from rlcli.environments.pixels import Pixels
from rlcli.environments.privileged import Privileged
from rlcli.environments.randomization.wrapper import Randomized
from rlcli.environments.task import LONGEST_REPLAY, Scorekeeper, Task
from rlcli.tasks.array_task import ArrayTask

# With fewer copies, NumPy's cost for each call outweighs what it saves.
FEWEST_COPIES = 8


def _layers(env: Any) -> list[Any]:
    """Without a randomization that acts only as an episode starts."""
    if env is env.unwrapped:
        return [env]
    idle = isinstance(env, Randomized) and not env.acts_within_episodes
    return [env] * (not idle) + _layers(env.env)


def together(tasks: list[Task], spread: Any) -> "Together | Robots | None":
    """None if a wrapper, or a step of the task's own, would be passed over."""
    kind, kinds = type(tasks[0].env.unwrapped), set(map(type, _layers(tasks[0].env)))
    if hasattr(kind, "step_ahead") and kinds <= {Privileged, Scorekeeper, Randomized, Pixels, TimeLimit, kind}:
        return Robots(tasks, spread)
    if len(tasks) < FEWEST_COPIES or not issubclass(kind, ArrayTask) or kind.step is not ArrayTask.step:
        return None
    bare = [Scorekeeper, TimeLimit, OrderEnforcing, kind]
    alike = all(list(map(type, _layers(task.env))) == bare and "step" not in vars(task.env.unwrapped) for task in tasks)
    return Together(tasks) if alike else None


class Robots:
    """Simulates a declared task's copies at once. Each then takes its outcome through its wrappers."""

    def __init__(self, tasks: list[Task], spread: Any) -> None:
        self._tasks, self._spread = tasks, spread
        self._copies: list[Any] = [task.env.unwrapped for task in tasks]
        self._randomized = [task.randomized for task in tasks if task.randomized]

    def step(self, actions: np.ndarray) -> list[Any]:
        arriving = list(map(Randomized.begin_step, self._randomized, actions)) or actions
        self._copies[0].step_ahead(self._copies, np.asarray(arriving), self._spread)
        return list(map(Task.step, self._tasks, actions))


class Together:
    """Keeps nothing between steps, so a copy may be reset, replayed or changed by itself at any time."""

    def __init__(self, tasks: list[Task]) -> None:
        self._tasks = tasks
        _, self._clocks, _, self._copies = zip(*(_layers(task.env) for task in tasks), strict=True)

    def step(self, actions: np.ndarray) -> list[Any]:
        """Gives what `Task.step` gives, for each copy."""
        first, count = self._copies[0], len(self._copies)
        states, rewards, ends, successes = first.advance_all(self._copies, actions)
        observations = states[:, : first.observation_size].astype(np.float32)
        if not (all_finite(observations) and all_finite(rewards)):
            # The copy at fault says what is wrong.
            return list(map(Task.step, self._tasks, actions))
        infos = [{}] * count if successes is None else [{"is_success": success} for success in successes.tolist()]
        outcomes = []
        rows = (states.tolist(), actions, observations, rewards.tolist(), ends.tolist(), infos)
        for task, clock, copy, state, action, observation, reward, terminated, info in zip(
            self._tasks, self._clocks, self._copies, *rows, strict=True
        ):
            copy.state, task.observation, score = state, {PLAIN: observation}, task.score
            task.length += 1
            if task.length <= LONGEST_REPLAY:
                task.history += action.tobytes()
            clock._elapsed_steps += 1
            truncated = clock._elapsed_steps >= clock._max_episode_steps
            score.total += reward
            score.step_reward, score.over = reward, terminated or truncated
            if score.over:
                task.finish(info)
            outcomes.append((task.observation, reward, terminated, truncated, info))
        return outcomes
