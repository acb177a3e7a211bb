"""VIME's settings."""

from collections.abc import Iterator
from typing import Literal, Self

from pydantic import Field

from rlcli.plugin import (
    AlgorithmSettings,
    BonusSettings,
    Count,
    Every,
    Layers,
    Positive,
    SettingError,
    TaskFacts,
    update_period,
)


class VIME(BonusSettings):
    """Variational information maximizing exploration (Houthooft et al., 2016), a plugin."""

    name: Literal["vime"] = "vime"
    eta: Positive = Field(1e-4, description="The bonus for a transition whose gain is the recent median.")
    net_arch: Layers = Field([32], description="Widths of the dynamics network's hidden layers.")
    prior_std: Positive = Field(0.5, description="Deviation of each weight under the prior.")
    likelihood_std: Positive = Field(
        1.0, description="Deviation of a standardized next observation about its prediction."
    )
    kl_weight: Positive | None = Field(
        None, description="Weight of the prior in a minibatch's loss. Default: the minibatch's share of the pool."
    )
    samples: Count = Field(10, le=1000, description="Draws of the weights for each expectation.")
    step_size: Positive = Field(
        0.01, description="Lambda: the size of the second-order step that one transition makes."
    )
    medians: Count = Field(10, le=10**5, description="Recent updates whose median gains are averaged, to divide by.")
    every: Every = None
    memory: Count = Field(100_000, description="Transitions in the pool.")
    updates: Count | None = Field(None, le=10**7, description="Minibatches in each update. Default: `every` / 50.")
    batch_size: Count = Field(50, le=10**6, description="Transitions in a minibatch.")
    learning_rate: Positive = Field(3e-3, description="Adam's step size.")

    model = "rlcli_plugins.vime.model:VIMEModel"
    learns = True

    def resolved(self, task: TaskFacts, algorithm: AlgorithmSettings, steps: int) -> Self:
        every = self.every or update_period(task, algorithm, steps)
        return self.model_copy(update={"every": every, "updates": self.updates or -(-every // 50)})

    def problems(self, task: TaskFacts, algorithm: AlgorithmSettings) -> Iterator[SettingError]:
        if task.observations.has_images:
            yield SettingError("name", "vime predicts the next observation, and has no network for images.")
