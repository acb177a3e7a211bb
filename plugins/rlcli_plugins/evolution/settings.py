"""Settings of CEM and CMA-ES."""

from collections.abc import Iterator
from itertools import pairwise
from math import isqrt, log
from typing import Any, ClassVar, Literal, Self

from gymnasium.spaces import flatdim
from pydantic import Field

from rlcli.plugin import Count, Fraction, NonNegative, Positive, SettingError, TaskFacts, total_memory
from rlcli_plugins.sampled.settings import OPTIMIZER_KEYS, PolicySettings

# A search as wide as one from nothing would lose a trained policy in its first generation.
FRESH_STD, INHERITED_STD = 1.0, 0.02
_MOST_CANDIDATES = 100_000
# Beyond this, each decomposition of a full covariance takes minutes.
_MOST_IN_A_COVARIANCE = 10_000
# The `cma` package holds about this many float64 matrices while it decomposes one.
_MATRICES = 8


class SearchSettings(PolicySettings):
    population: Any
    init_std: Positive | None = Field(
        None,
        le=1e6,
        description=f"The first deviation of each parameter. Default: {FRESH_STD:g}, or {INHERITED_STD} around a "
        "trained policy.",
    )
    gamma: Fraction = Field(0.99, description="Discounts the return that scores a candidate.")

    learning_rate: ClassVar[float] = 0.0  # type: ignore[misc]
    default_layers = [32]  # noqa: RUF012
    scales_rewards: ClassVar[bool] = False
    bootstraps: ClassVar[bool] = False

    def parameter_count(self, task: TaskFacts) -> int:
        """Of the actor."""
        network, inputs, outputs = self.policy_kwargs, task.observations.vector_size, flatdim(task.actions.space())
        count = outputs * (task.actions.kind == "Box")
        if width := network.lstm_hidden_size:
            count, inputs = count + 4 * width * (inputs + outputs + 1 + width), width
        layers: Any = getattr(network.net_arch, "pi", network.net_arch)
        return count + sum((before + 1) * after for before, after in pairwise([inputs, *layers, outputs]))

    def idle_keys(self) -> dict[str, str]:
        return super().idle_keys() | dict.fromkeys(OPTIMIZER_KEYS, "on a search")

    def shape_problems(self, task: TaskFacts) -> Iterator[SettingError]:
        yield from super().problems(task, 1)
        if task.observations.has_images or self.policy_kwargs.features_extractor_class:
            yield SettingError("name", f"{self.name} has no network for images, and takes no features extractor.")
        if self.policy_kwargs.squash_output:
            yield SettingError("policy_kwargs.squash_output", f"needs gSDE, which {self.name} does not have.")

    def problems(self, task: TaskFacts, steps: int) -> Iterator[SettingError]:
        yield from self.shape_problems(task)
        if task.max_episode_steps is None:
            yield SettingError("name", f"{self.name} waits for episodes to end. Set environment.max_episode_steps.")
        if self.population < task.n_envs:
            message = f"is below n_envs ({task.n_envs}), whose further copies would play for nothing. Raise it."
            yield SettingError("population", message)
        if (needed := self._population_bytes(task)) > 0.9 * total_memory():
            message = f"that many policies need {needed / 1e9:,.1f} GB of memory. Lower it, or policy_kwargs.net_arch."
            yield SettingError("population", message)

    def _population_bytes(self, task: TaskFacts) -> int:
        return 48 * self.population * self.parameter_count(task)

    def can_carry_on(self, earlier: Self) -> bool:
        return self == earlier

    def update_size(self, task: TaskFacts) -> int:
        return 0


class CEM(SearchSettings):
    """The cross-entropy method on the policy's parameters, with extra noise (Szita and Lőrincz, 2006). A plugin."""

    name: Literal["cem"] = "cem"
    population: Count = Field(100, ge=2, le=_MOST_CANDIDATES, description="Candidates in a generation.")
    elite_share: Fraction = Field(0.05, gt=0, lt=1, description="The best share, to which the next is fitted.")
    extra_std: NonNegative | None = Field(
        None, le=1e6, description="Deviation of noise that is added to the fitted one. Default: init_std."
    )
    extra_generations: Count = Field(100, description="Generations over which that noise's variance falls to zero.")

    learner = "rlcli_plugins.evolution.learner:CEMLearner"
    accelerates = ("collection", "update")


class CMAES(SearchSettings):
    """Covariance matrix adaptation (Hansen and Ostermeier, 2001), on the `cma` package. A plugin."""

    name: Literal["cma_es"] = "cma_es"
    population: Count | None = Field(
        None,
        ge=4,
        le=_MOST_CANDIDATES,
        description="Candidates in a generation. Default: 4 + 3 ln(parameters), up to a multiple of n_envs.",
    )
    covariance: Literal["full", "diagonal"] = Field(
        "full", description="`diagonal` is sep-CMA-ES, whose time and memory are linear in the parameters."
    )

    learner = "rlcli_plugins.evolution.learner:CMALearner"
    accelerates = ("collection", "update")

    def resolved(self, task: TaskFacts) -> Self:
        settings = super().resolved(task)
        usual = 4 + int(3 * log(settings.parameter_count(task)))
        return settings.model_copy(update={"population": self.population or -(-usual // task.n_envs) * task.n_envs})

    def problems(self, task: TaskFacts, steps: int) -> Iterator[SettingError]:
        yield from super().problems(task, steps)
        count = self.parameter_count(task)
        most = min(_MOST_IN_A_COVARIANCE, isqrt(total_memory() // (9 * _MATRICES)))
        if self.covariance == "full" and count > most:
            size = f"{count:,} parameters needs {8 * _MATRICES * count**2 / 1e9:,.1f} GB, and the limit is {most:,}"
            remedy = "Set `covariance: diagonal`, or shrink policy_kwargs.net_arch."
            yield SettingError("covariance", f"a full one of this policy's {size}. {remedy}")
        if count < 2:
            yield SettingError("name", "cma_es needs two parameters or more.")
