"""Settings of the linear-Gaussian controllers and of guided policy search."""

from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field

from rlcli.plugin import (
    AlgorithmSettings,
    BatchSize,
    Count,
    Natural,
    NonNegative,
    Positive,
    RewardSettings,
    SettingError,
    Settings,
    TaskFacts,
    extractor_problems,
    formulas,
    names_in,
)
from rlcli_plugins.sampled.settings import OPTIMIZER_KEYS, PlainPolicySettings
from rlcli_plugins.vision.settings import point_count

_MOST_ENTRIES, _LONGEST = 200, 5000


class _Controllers(AlgorithmSettings):
    iterations: Count = Field(10, le=10**5, description="Times that each condition is sampled, and improved.")
    samples: Count = Field(5, ge=2, le=10**4, description="Rollouts of each condition in an iteration.")
    kl_step: Positive = Field(
        1.0, description="Bounds the KL divergence of an iteration, for each step. It adapts from half to 3 times."
    )
    init_std: Positive = Field(0.3, le=100, description="The first noise, as a share of half of each action's range.")
    entropy: NonNegative = Field(
        0.01, description="Weight of the controllers' entropy. With none, their noise fades away."
    )
    components: Count = Field(20, le=200, description="The most Gaussians in the prior on the dynamics.")
    prior_strength: Positive = Field(5.0, description="The rollouts that the prior counts as.")
    memory: Count = Field(
        3, le=1000, description="The latest iterations, whose rollouts fit that prior and any network."
    )

    action_spaces = ("Box",)
    epochs_field = "iterations"

    @property
    def plays(self) -> bool:
        return True

    def epochs(self) -> int:
        return self.iterations

    def can_carry_on(self, earlier: Self) -> bool:
        return False

    def buffer_bytes(self, task: TaskFacts, steps: int) -> int:
        rollouts = (task.settings.conditions or 1) * self.samples * self.memory
        return 3 * rollouts * (task.max_episode_steps or 0) * task.observations.bytes

    def problems(self, task: TaskFacts, steps: int) -> Iterator[SettingError]:
        yield from super().problems(task, steps)
        observations, name = task.observations, self.name
        if not task.settings.conditions:
            yield SettingError("name", f"{name} has a controller for each fixed start. Set environment.conditions.")
        if not task.in_own_units or task.n_envs > 1:
            cause = "works in the task's own units, one rollout at a time"
            yield SettingError("name", f"{name} {cause}. Leave out `normalize`, `frame_stack` and `n_envs`.")
        if not 1 < (task.max_episode_steps or 0) <= _LONGEST:
            yield SettingError("name", f"{name} needs environment.max_episode_steps, from 2 to {_LONGEST:,}.")
        if any(part.kind != "Box" for part in observations.parts.values()) or observations.vector_size > _MOST_ENTRIES:
            yield SettingError("name", f"{name} takes observations that are real numbers, and up to {_MOST_ENTRIES}.")

    def reward_obstacle(self, task: TaskFacts, changes: bool) -> SettingError | None:
        return None

    def is_paid_entropy(self, task: TaskFacts) -> bool:
        return False

    def reads_points(self) -> bool:
        return False

    def reward_problems(self, task: TaskFacts, reward: RewardSettings) -> Iterator[SettingError]:
        images = [key for key, part in task.observations.parts.items() if part.is_image]
        for part in reward.parts:
            text = (
                getattr(part, "expression", None) or " + ".join(getattr(part, "features", None) or ["0"])
                if part.has_formula
                else "0"
            )
            if part.reads_task_reward():
                cause = "takes the reward's slopes at states that it imagines, which the task's own does not give"
                yield SettingError("", f"{self.name} {cause}. Write it as an `expression` of obs, action and next_obs.")
            elif "terminated" in names_in(text):
                yield SettingError(
                    "", f"{self.name} needs episodes that never end early, so `terminated` has no effect."
                )
            elif getattr(part, "entropy", 0):
                yield SettingError("entropy", f"cannot be paid to {self.name}. Set algorithm.entropy.")
            elif (
                images
                and not (part.takes_points and self.reads_points())
                and (not part.has_formula or formulas.reads_part(text, images, task.observations))
            ):
                cause = f"has no slopes in an image, which {part.name} would read"
                yield SettingError("", f"{self.name} {cause}. Use goal_image, or gcl with `vision: points`.")


class Vision(Settings):
    """With it, the state includes the image's feature points, which an earlier stage has trained."""

    features_extractor_class: Literal["spatial_softmax"] | None = Field(None, description="For a task with an image.")
    features_extractor_kwargs: dict[str, Any] | None = Field(None, description="Its settings.")


class LinearGaussian(_Controllers):
    """A time-varying linear-Gaussian controller for each condition, under unknown dynamics. A plugin."""

    name: Literal["linear_gaussian"] = "linear_gaussian"
    policy_kwargs: Vision = Field(default_factory=Vision, description="How it sees.")

    learner = "rlcli_plugins.guided.learner:ControllerLearner"
    stochastic = has_episode_density = True

    def architecture(self) -> dict[str, Any]:
        return {"policy_kwargs": self.policy_kwargs.model_dump()}

    def reads_points(self) -> bool:
        return bool(point_count(self))

    def problems(self, task: TaskFacts, steps: int) -> Iterator[SettingError]:
        yield from super().problems(task, steps)
        yield from self.shape_problems(task)
        if self.policy_kwargs.features_extractor_class and not task.inherits:
            yield SettingError("policy_kwargs", "does not train its points. Put a stage of spatial_autoencoder first.")

    def shape_problems(self, task: TaskFacts) -> Iterator[SettingError]:
        if self.policy_kwargs.features_extractor_class:
            yield from extractor_problems(self.policy_kwargs, task)
        elif task.observations.has_images:
            yield SettingError("policy_kwargs", "needs `features_extractor_class: spatial_softmax` to see an image.")
        elif self.policy_kwargs.features_extractor_kwargs:
            yield SettingError("policy_kwargs.features_extractor_kwargs", "has no effect without an extractor.")


class GPS(_Controllers, PlainPolicySettings):
    """Mirror-descent guided policy search (Montgomery and Levine, 2016): controllers supervise a network. A plugin."""

    name: Literal["gps"] = "gps"
    warmup: Natural = Field(5, description="For a new network: first iterations, which train only the controllers.")
    learning_rate: Positive = Field(3e-3, description="Adam's first step size in an iteration. It falls to zero.")
    batch_size: BatchSize = 64
    n_batches: Count = Field(3000, le=10**7, description="In an iteration, for the layers after the extractor.")
    end_to_end: Natural = Field(300, le=10**7, description="With an image: minibatches after those, for all layers.")

    learner = "rlcli_plugins.guided.gps:GPSLearner"
    accelerates = ("update",)
    has_density = False

    def shape_problems(self, task: TaskFacts) -> Iterator[SettingError]:
        yield from PlainPolicySettings.problems(self, task, 1)

    def continued(self) -> Self:
        return self.model_copy(update={"warmup": 0})

    def idle_keys(self) -> dict[str, str]:
        return dict.fromkeys(
            (*OPTIMIZER_KEYS, "policy_kwargs.log_std_init", "policy_kwargs.share_features_extractor"), "on gps"
        )

    def problems(self, task: TaskFacts, steps: int) -> Iterator[SettingError]:
        yield from super().problems(task, steps)
        if not task.observations.vector_size:
            yield SettingError("name", "gps has controllers that need the state. Add `state: hidden` to `observe`.")
        if not task.observations.has_images and self.end_to_end != GPS.model_fields["end_to_end"].default:
            yield SettingError("end_to_end", "has no effect without an image. Leave it out.")
        if self.warmup > self.iterations:
            yield SettingError(
                "warmup", f"is more than the {self.iterations} iterations, so no network would be trained."
            )
