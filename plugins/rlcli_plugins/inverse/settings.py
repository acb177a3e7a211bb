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
)
from rlcli_plugins.inverse.features import Features, discounted_length

_MOST_FEATURES = 20_000
# A recording counts as a whole episode if its discounted length is within this share of one's.
_LENGTH_SLACK = 0.01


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

    def round_count(self) -> int:
        return self.rounds

    def count_problems(self, count: int) -> Iterator[SettingError]:
        yield from super().count_problems(count)
        if self.least_weight and self.least_weight * sqrt(count) >= 1:
            cause = f"{count:,} weights of a unit vector cannot all exceed {1 / sqrt(count):.3g}"
            yield SettingError("least_weight", f"leaves nothing to learn: {cause}.")
