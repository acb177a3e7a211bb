"""Settings of the rewards that are linear in features."""

from collections.abc import Iterator
from math import sqrt
from typing import Literal, Self

from pydantic import Field, PrivateAttr

from rlcli.plugin import (
    AlgorithmSettings,
    Count,
    Demonstrations,
    Expression,
    Fraction,
    NonNegative,
    Positive,
    RewardSettings,
    SettingError,
    TaskFacts,
    names_in,
    total_memory,
)
from rlcli_plugins.inverse.features import Features, discounted_length
from rlcli_plugins.tabular.planner_settings import table_obstacle

_MOST_FEATURES = 20_000
# A recording counts as a whole episode if its discounted length is within this share of one's.
_LENGTH_SLACK = 0.01
# A policy's chance, as a float.
_BYTES_AN_ENTRY = 8


class LinearReward(RewardSettings):
    features: list[Expression] = Field(
        min_length=1,
        max_length=1000,
        description="Arithmetic over obs, action, next_obs and terminated. Each may give several entries.",
    )
    gamma: Fraction | None = Field(None, description="Discounts the features' sums. Default: the algorithm's, or 1.")
    stationary: bool = Field(
        False, description="Any stretch of an episode is like any other, so a cut recording stands for a whole one."
    )

    has_formula = True
    _time_limit: int | None = PrivateAttr(None)

    @property
    def is_saved(self) -> bool:
        return True

    def uses_demonstrations(self) -> bool:
        return True

    def resolved(self, task: TaskFacts, algorithm: AlgorithmSettings, steps: int) -> Self:
        gamma = getattr(algorithm, "gamma", 1.0) if self.gamma is None else self.gamma
        copy = self.model_copy(update={"gamma": gamma})
        copy._time_limit = task.max_episode_steps
        return copy

    def problems(self, task: TaskFacts, algorithm: AlgorithmSettings) -> Iterator[SettingError]:
        if not task.max_episode_steps:
            yield SettingError("name", f"{self.name} compares whole episodes. Set environment.max_episode_steps.")
        count = 0
        for index, expression in enumerate(self.features):
            try:
                if "reward" in names_in(expression):
                    raise ValueError(f"reads the task's reward, which is hidden while {self.name} is learned.")
                count += Features([expression], task).count
            except ValueError as error:
                yield SettingError(f"features.{index}", str(error))
                return
        yield from self.count_problems(count)

    def count_problems(self, count: int) -> Iterator[SettingError]:
        if not 0 < count <= _MOST_FEATURES:
            yield SettingError("features", f"give {count:,} entries, and must give from 1 to {_MOST_FEATURES:,}.")

    def demonstration_problems(self, episodes: Demonstrations) -> Iterator[SettingError]:
        if episodes.terminated is None or self.gamma is None or not (limit := self._time_limit):
            return
        if (episodes.terminated & ~episodes.has_final).any() and any("next_obs" in names_in(x) for x in self.features):
            yield SettingError("features", "read next_obs, and the demonstrations do not say where they terminated.")
        lengths = episodes.lengths[~episodes.terminated]
        misfit = abs(discounted_length(self.gamma, lengths) / discounted_length(self.gamma, limit) - 1)
        if not self.stationary and misfit.max(initial=0) > _LENGTH_SLACK:
            yield SettingError(
                "stationary",
                f"a demonstration was cut off after {lengths[misfit.argmax()]:,} steps, and the learner's episodes "
                f"last {limit:,}. Set environment.max_episode_steps to match, or write `stationary: true` if any "
                "stretch of an episode is like any other.",
            )


class Apprenticeship(LinearReward):
    """Apprenticeship learning (Abbeel and Ng, 2004): matches a teacher's features, in rounds. A plugin."""

    name: Literal["apprenticeship"] = "apprenticeship"
    method: Literal["projection", "max_margin"] = Field("projection", description="How the next weights are found.")
    rounds: Count = Field(20, le=1000, description="The most times that the algorithm solves the task anew.")
    tolerance: NonNegative = Field(0.0, description="It ends at this margin, in the features' units for each step.")
    episodes: Count = Field(
        10, le=10**5, description="Played to measure a round's policy, unless the algorithm's model gives it exactly."
    )
    keep: Literal["mixture", "closest"] = Field(
        "mixture", description="Draw one of the rounds' policies for each episode, or keep the nearest to the teacher."
    )
    least_weight: Positive | None = Field(
        None, description="Bounds each weight of the unit vector from below. More of a feature is then never worse."
    )

    model = "rlcli_plugins.inverse.apprenticeship:ApprenticeshipModel"
    _is_planned: bool = PrivateAttr(False)

    @property
    def is_planned(self) -> bool:
        """Whether the algorithm takes no steps, and so solves the same reward in the same way each time."""
        return self._is_planned

    def resolved(self, task: TaskFacts, algorithm: AlgorithmSettings, steps: int) -> Self:
        copy = super().resolved(task, algorithm, steps)
        copy._is_planned = not algorithm.plays
        return copy

    def round_count(self) -> int:
        return self.rounds

    def count_problems(self, count: int) -> Iterator[SettingError]:
        yield from super().count_problems(count)
        if self.least_weight and self.least_weight * sqrt(count) >= 1:
            cause = f"{count:,} weights of a unit vector cannot all exceed {1 / sqrt(count):.3g}"
            yield SettingError("least_weight", f"leaves nothing to learn: {cause}.")


class MaxEntropy(LinearReward):
    """Maximum causal entropy IRL (Ziebart, 2010) on a task's table, fitted before the algorithm trains. A plugin."""

    name: Literal["max_entropy"] = "max_entropy"
    iterations: Count = Field(100, le=10**5, description="The most steps of L-BFGS.")
    tolerance: Positive = Field(1e-4, description="It ends when no entry of the gradient is larger.")
    penalty: NonNegative = Field(
        1e-3, description="Of half the weights' squared length. It keeps them finite under a flawless teacher."
    )

    model = "rlcli_plugins.inverse.max_entropy:MaxEntropyModel"
    needs_imitation = True

    def problems(self, task: TaskFacts, algorithm: AlgorithmSettings) -> Iterator[SettingError]:
        yield from super().problems(task, algorithm)
        if algorithm.worker_count():
            cause = f"each worker of {algorithm.name} would need the demonstrations"
            yield SettingError("name", f"{cause}. Fit it in an earlier stage, and name the reward `saved`.")
        with task.opened() as env:
            obstacle = table_obstacle(task, env)
        if obstacle:
            yield SettingError("name", f"max_entropy needs a table, and {obstacle} apprenticeship needs none.")
            return
        entries = (task.max_episode_steps or 0) * task.observations.vector_size * int(task.actions.raw.n)
        if (needed := _BYTES_AN_ENTRY * entries) > 0.9 * total_memory():
            cause = f"keeps a policy for each step of an episode, in {needed / 1e9:,.1f} GB of memory"
            yield SettingError("name", f"max_entropy {cause}. Lower environment.max_episode_steps.")
