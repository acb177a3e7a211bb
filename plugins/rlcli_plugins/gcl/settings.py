"""GCL's settings."""

from collections.abc import Iterator
from typing import Literal, Self

from pydantic import Field

from rlcli.plugin import (
    AlgorithmSettings,
    Count,
    Demonstrations,
    MaximumEntropyReward,
    NonNegative,
    Positive,
    Real,
    SettingError,
    TaskFacts,
    unless_given,
)
from rlcli_plugins.vision.settings import point_count, points_obstacle

_LONGEST = 10_000
# An update's minibatches are cut from this many batches, since each trajectory is scored by every policy.
BATCHES_DRAWN = 2


class GCL(MaximumEntropyReward):
    """Guided cost learning (Finn, Levine and Abbeel, 2016), with the recipe's algorithm as its controller. A plugin."""

    name: Literal["gcl"] = "gcl"
    horizon: Count | None = Field(
        None, le=_LONGEST, description="A trajectory is this many first steps of an episode. Default: the time limit."
    )
    # A cost that learns faster than the policy teaches it to end its episodes.
    learning_rate: Positive = Field(3e-4, description="Adam's step size.")
    updates: Count = Field(5, le=10**6, description="Minibatches in each update.")
    batch_size: Count = Field(4, le=10**4, description="Demonstrations in a minibatch, beside as many samples.")
    policies: Count = Field(5, le=1000, description="Past policies that are kept, each with its samples.")
    features: Count = Field(32, le=16_384, description="Size of the vector whose squared length is the cost.")
    constant_rate: NonNegative = Field(0.01, description="Weight of the squared second difference of the cost in time.")
    monotonic: NonNegative = Field(0.01, description="Weight of the squared rise of the cost along a demonstration.")
    margin: Real = Field(-1.0, description="Added to that rise. -1 allows a rise of 1, and 1 demands a fall.")

    vision: Literal["own", "points"] = Field(
        "own", description="For an image: convolutions of its own, or the policy's feature points, frozen."
    )
    points: Count | None = unless_given("With `vision: points`, how many the policy has. It is filled in for you.")

    model = "rlcli_plugins.gcl.model:GCLModel"
    whole_episodes = True

    def resolved(self, task: TaskFacts, algorithm: AlgorithmSettings, steps: int) -> Self:
        found = {
            "horizon": self.horizon or task.max_episode_steps,
            "points": point_count(algorithm) if self.takes_points else None,
        }
        return super().resolved(task, algorithm, steps).model_copy(update=found)

    @property
    def takes_points(self) -> bool:
        return self.vision == "points"

    def problems(self, task: TaskFacts, algorithm: AlgorithmSettings) -> Iterator[SettingError]:
        if self.takes_points and (obstacle := points_obstacle(task, algorithm)):
            yield SettingError("vision", f"{obstacle}.")
        if not task.max_episode_steps:
            yield SettingError("name", "gcl compares whole episodes. Set environment.max_episode_steps.")
        elif (self.horizon or 0) > (longest := min(task.max_episode_steps, _LONGEST)):
            yield SettingError("horizon", f"must be at most {longest:,} here.")

    def uses_demonstrations(self) -> bool:
        return True

    def demonstration_problems(self, episodes: Demonstrations) -> Iterator[SettingError]:
        cut = episodes.lengths[~episodes.terminated] if episodes.terminated is not None else []
        if len(cut) and (shortest := min(cut)) < (self.horizon or 0):
            message = (
                f"is {self.horizon:,} steps, and a demonstration was cut off after {shortest:,}. Lower it to that."
            )
            yield SettingError("horizon", message)

    def held_steps(self, task: TaskFacts) -> int:
        horizon, episodes = self.horizon or 0, (task.max_episode_steps or 0) * task.n_envs
        return (self.policies + 1) * ((self.every or 0) + episodes) + 2 * BATCHES_DRAWN * self.batch_size * horizon
