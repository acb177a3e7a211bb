"""GCL's settings."""

from collections.abc import Iterator
from typing import Literal, Self

from pydantic import Field

from rlcli.plugin import (
    AlgorithmSettings,
    Count,
    LearnedReward,
    NonNegative,
    Real,
    SettingError,
    TaskFacts,
    fragment_problems,
    update_period,
)


class GCL(LearnedReward):
    """Guided cost learning (Finn, Levine and Abbeel, 2016), on fragments of trajectories. A plugin."""

    name: Literal["gcl"] = "gcl"
    fragment: Count = Field(5, le=10_000, description="Steps in a trajectory. The time limit gives whole episodes.")
    batch_size: Count = Field(
        128, le=10**5, description="Demonstrated trajectories in a minibatch, beside as many samples."
    )
    policies: Count = Field(5, le=1000, description="Past policies that are kept, each with its samples.")
    features: Count = Field(32, le=16_384, description="Size of the vector whose squared length is the cost.")
    constant_rate: NonNegative = Field(0.01, description="Weight of the squared second difference of the cost in time.")
    monotonic: NonNegative = Field(0.01, description="Weight of the squared rise of the cost along a demonstration.")
    margin: Real = Field(-1.0, description="Added to that rise. -1 allows a rise of 1, and 1 demands a fall.")
    entropy: NonNegative = Field(1.0, description="Weight of the policy's entropy in what the learner is paid.")

    model = "rlcli_plugins.gcl.model:GCLModel"
    needs_density = True

    def resolved(self, task: TaskFacts, algorithm: AlgorithmSettings) -> Self:
        least = 2 * self.fragment * task.n_envs
        usual = update_period(task, algorithm, max(1024, least), max(128, least))
        return self.model_copy(update={"every": self.every or usual})

    def problems(self, task: TaskFacts, algorithm: AlgorithmSettings) -> Iterator[SettingError]:
        yield from fragment_problems(self.fragment, self.every or 0, task)

    def uses_demonstrations(self) -> bool:
        return True

    def fragment_steps(self) -> int:
        return self.fragment

    def held_steps(self) -> int:
        return (self.policies + 1) * (self.every or 0) + 2 * self.updates * self.batch_size * self.fragment
