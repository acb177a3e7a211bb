"""What the settings of the two planners share."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from rlcli.plugin import Count, Demonstrations, Positive, RewardSettings, SettingError, TaskFacts, unless_given
from rlcli_plugins.tabular.common import TabularSettings

_LEARNING_DEFAULTS = {"iterations": 10, "trials": 10}


def table_obstacle(task: TaskFacts, env: Any) -> str | None:
    """Why the bare environment's model cannot be planned on."""
    from rlcli_plugins.tabular.reading import offers_table, read_table  # Listing settings need not load SciPy.

    title = task.settings.title
    if not offers_table(env):
        return f"{title} has no model: Discrete observations with `P` or `transition_table()`."
    rewarding = [name for name in task.wrappers if name not in task.transforms and not name.endswith(".TimeLimit")]
    if altered := task.alterations() or " and ".join(rewarding):
        return f"the model of {title} does not describe it behind {altered}."
    try:
        read_table(env)
    except ValueError as error:
        return f"the model of {title} is unusable: {error}"
    return None


def _obstacle_at_check(task: TaskFacts) -> str | None:
    with task.opened() as env:
        return table_obstacle(task, env)


class PlannerSettings(TabularSettings):
    model: Literal["known", "learned"] = Field(
        "known", description="The task's own table, or one that is fitted to the demonstrations and to real trials."
    )
    iterations: Count | None = unless_given("For `model: learned`: rounds of fit, plan and try. Default: 10.")
    trials: Count | None = unless_given("For `model: learned`: real episodes of each plan. Default: 10.")
    tolerance: Positive = Field(
        1e-6, ge=1e-12, le=1, description="The error that the values may have, as a share of the largest reward."
    )
    max_sweeps: Count = Field(100_000, description="Sweeps over the table, after which unsettled values are an error.")

    learner = "rlcli_plugins.tabular.planner:Planner"
    scales_rewards: ClassVar[bool] = False

    @property
    def plays(self) -> bool:
        return self.model == "learned"

    @property
    def uses_demonstrations(self) -> bool:  # type: ignore[override]
        return self.plays

    @property
    def needs_endings(self) -> bool:  # type: ignore[override]
        return self.plays

    @property
    def epoch_name(self) -> str:  # type: ignore[override]
        return "iteration" if self.plays else "plan"

    @property
    def epochs_field(self) -> str | None:  # type: ignore[override]
        return "iterations" if self.plays else None

    def epochs(self) -> int:
        return (self.iterations or _LEARNING_DEFAULTS["iterations"]) if self.plays else 1

    def resolved(self, task: TaskFacts) -> Self:
        filled: dict[str, Any] = {key: getattr(self, key) or usual for key, usual in _LEARNING_DEFAULTS.items()}
        return self.model_copy(update=filled) if self.plays else self

    def table_problems(self, task: TaskFacts) -> Iterator[SettingError]:
        if self.plays:
            if task.n_envs > 1 or task.max_episode_steps is None:
                yield SettingError("model", "plays whole trials, one at a time. It needs `n_envs: 1` and a time limit.")
            return
        for key in _LEARNING_DEFAULTS:
            if getattr(self, key):
                yield SettingError(key, "is for `model: learned`. A known model is solved to its `tolerance`.")
        if obstacle := _obstacle_at_check(task):
            fix = "Without a model, use q_learning, or `model: learned` with demonstrations."
            yield SettingError("name", f"{self.name} plans on a model, and {obstacle} {fix}")

    def reward_problems(self, task: TaskFacts, reward: RewardSettings) -> Iterator[SettingError]:
        reads = self.plays and task.actions.kind == "Discrete" and any(x.reads_task_reward() for x in reward.parts)
        if reads and (obstacle := _obstacle_at_check(task)):
            cause = f"`model: learned` must know what the teacher's steps pay, and {obstacle}"
            yield SettingError("", f"{cause} Write the reward as an `expression` of obs, action and next_obs.")

    def demonstration_problems(self, task: TaskFacts, episodes: Demonstrations) -> Iterator[SettingError]:
        if not self.plays or self._space_obstacle(task):
            return
        steps = len(episodes.actions)
        pairs = np.hstack([part.reshape(steps, -1) for part in (*episodes.observations.values(), episodes.actions)])
        # The share that is seen once estimates the chance that the teacher's next step is a new one (Good, 1953).
        if 2 * (lone := int((np.unique(pairs, axis=0, return_counts=True)[1] == 1).sum())) > steps:
            cause = f"{lone:,} of their {steps:,} steps have a state and action that no other step has"
            yield SettingError("", f"are too few to fit a model: {cause}. Give more episodes, until at most half do.")
