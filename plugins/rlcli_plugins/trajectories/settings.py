"""Settings of trajectory learning."""

from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from rlcli.plugin import Count, Demonstrations, Model, NonNegative, Positive, SettingError, TaskFacts
from rlcli_plugins.control.models import fitted_model
from rlcli_plugins.control.settings import Features, Iterative, steps_in

# Alignment takes time and memory in the square of this.
_LONGEST = 5000


class TrajectoryLearning(Iterative):
    """Learns a trajectory and its models from unaligned demonstrations (Coates et al., 2008), for iLQR. A plugin."""

    name: Literal["trajectory_learning"] = "trajectory_learning"
    alignments: Count = Field(10, le=10_000, description="Rounds of smoothing the trajectory and aligning with it.")
    features: Features = None
    lookahead: Count | None = Field(
        None, le=10_000, description="Steps over which the models are fitted to predict. Default: half a second."
    )
    width: Positive | None = Field(
        None, description="Steps over which a demonstration's weight in a model falls to 1/e. Default: two seconds."
    )
    weights: list[NonNegative] | None = Field(
        None,
        description="Of the squared distance from the trajectory, in each entry of the state and then of the action. "
        "Default: one over the demonstrations' variance around it.",
    )

    learner = "rlcli_plugins.trajectories.learner:TrajectoryLearner"
    takes_reward = False
    uses_demonstrations = True

    def epochs(self) -> int:
        return 1

    def model_for(self, task: TaskFacts, env: Any) -> tuple[Model, np.ndarray]:
        return fitted_model(task, env, self.features)

    def resolved(self, task: TaskFacts) -> Self:
        usual = {"lookahead": self.lookahead or steps_in(0.5, task), "width": self.width or float(steps_in(2, task))}
        return self.model_copy(update=usual)

    def problems(self, task: TaskFacts, steps: int) -> Iterator[SettingError]:
        if found := list(self.task_problems(task)) or list(self.model_problems(task, "features")):
            yield from found
        elif self.weights is not None:
            state, actions = (
                self.model_of(task)[0].state_size or task.observations.vector_size,
                task.actions.raw.shape[0],
            )
            if len(self.weights) != state + actions:
                yield SettingError("weights", f"needs {state} for the state and {actions} for the action.")

    def demonstration_problems(self, task: TaskFacts, episodes: Demonstrations) -> Iterator[SettingError]:
        lengths = episodes.lengths - ~episodes.has_final
        usual, odd = round(lengths.mean()), np.abs(np.log(lengths.clip(1) / lengths.mean().clip(1))).argmax()
        if len(lengths) < 2:
            yield SettingError("", "too few: a trajectory is learned from two episodes or more.")
        elif lengths.max() > _LONGEST:
            yield SettingError("", f"an episode has {lengths.max():,} steps, and the limit is {_LONGEST:,}.")
        elif usual > (limit := task.max_episode_steps or usual):
            yield SettingError(
                "", f"they last {usual:,} steps, and an episode only {limit:,}. Raise environment.max_episode_steps."
            )
        elif not (lengths.max() <= 2 * usual <= 3 * lengths.min()):
            cause = f"episode {odd + 1} has {lengths[odd]:,} steps, and their mean is {usual:,}"
            yield SettingError("", f"{cause}. Each must show the whole motion, in from 2/3 to twice the mean.")
        else:
            yield from super().demonstration_problems(task, episodes)
