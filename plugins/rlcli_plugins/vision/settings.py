"""Settings of the spatial softmax, of its training, and of the goal image."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from rlcli.plugin import (
    HIDDEN,
    AlgorithmSettings,
    BatchSize,
    Count,
    Expression,
    ExtractorSettings,
    ForStudent,
    Fraction,
    NonNegative,
    Positive,
    RewardSettings,
    SettingError,
    TaskFacts,
    extractor_of,
    formulas,
    is_installed,
)
from rlcli_plugins.vision.pictures import image_part, read_picture

Channels = Annotated[Count, Field(le=512)]


class SpatialSoftmax(ExtractorSettings):
    """Three convolutions, and the place at which each of the last one's maps is most active. A plugin."""

    name: Literal["spatial_softmax"] = "spatial_softmax"
    channels: tuple[Channels, Channels] = Field((8, 8), description="Of the first two convolutions.")
    points: Channels = Field(8, description="Feature points, each of two numbers.")

    module = "rlcli_plugins.vision.points:SpatialSoftmax"

    def problems(self, task: TaskFacts) -> Iterator[SettingError]:
        if (count := sum(part.is_image for part in task.observations.parts.values())) != 1:
            yield SettingError("", f"takes one image, and the task shows {count}. See `environment.observe`.")


def point_count(algorithm: AlgorithmSettings) -> int:
    network = getattr(algorithm, "policy_kwargs", None)
    try:
        return getattr(extractor_of(network), "points", 0) if is_installed(network) else 0
    except ValueError:
        return 1  # Its faults are reported with the algorithm's.


def points_obstacle(task: TaskFacts, algorithm: AlgorithmSettings) -> str | None:
    """Why a reward cannot be a function of the policy's feature points."""
    if not point_count(algorithm):
        return "needs a policy with `features_extractor_class: spatial_softmax`"
    if not task.inherits:
        return "needs points that are already trained. Put a stage of spatial_autoencoder or pose_regression first"
    return "takes one frame at a time. Leave out `frame_stack`" if task.observations.frame_stack > 1 else None


class _Pretraining(ForStudent):
    images: Count = Field(1000, ge=10, le=10**7, description="Steps of random movement, each of which gives a picture.")
    n_epochs: Count = Field(30, le=10**6, description="Passes over them.")
    batch_size: BatchSize = 32
    learning_rate: Positive = Field(3e-3, description="Adam's first step size. It falls to zero.")

    uses_demonstrations = False
    epochs_field = "n_epochs"

    @property
    def plays(self) -> bool:
        return True

    def epochs(self) -> int:
        return self.n_epochs

    def buffer_bytes(self, task: TaskFacts, steps: int) -> int:
        return 3 * self.images * task.observations.bytes

    def problems(self, task: TaskFacts, steps: int) -> Iterator[SettingError]:
        if not task.observations.has_images or not hasattr(self.acting, "policy_kwargs"):
            yield SettingError("name", f"{self.name} needs `observe: pixels`, and a student with a features extractor.")
            return
        yield from super().problems(task, steps)
        if task.n_envs > 1:
            yield SettingError(
                "name", f"{self.name} explores in one copy. Give this stage `environment: {{n_envs: 1}}`."
            )


class PoseRegression(_Pretraining):
    """Trains the features extractor of a later stage's policy to tell where something is. A plugin."""

    name: Literal["pose_regression"] = "pose_regression"
    pose: Expression = Field(description=f"What to tell, as arithmetic over obs, such as `obs['{HIDDEN}'][:2]`.")
    validation: Fraction = Field(0.1, le=0.9, description="The last share of the pictures, which measures the error.")

    learner = "rlcli_plugins.vision.pretraining:PoseLearner"

    def pose_size(self, task: TaskFacts) -> int:
        """Raises ValueError with a message for the user."""
        blank = formulas.blank_step(task.observations, task.actions).observations
        return len(formulas.entries([self.pose], {"obs": formulas.observed(blank, task.observations)}, 1)[0])

    def problems(self, task: TaskFacts, steps: int) -> Iterator[SettingError]:
        yield from super().problems(task, steps)
        try:
            self.pose_size(task)
        except ValueError as error:
            yield SettingError("pose", str(error))


class SpatialAutoencoder(_Pretraining):
    """The deep spatial autoencoder (Finn et al., 2016), which finds feature points with no labels. A plugin."""

    name: Literal["spatial_autoencoder"] = "spatial_autoencoder"
    batch_size: BatchSize = 16
    side: Count = Field(16, le=256, description="Of the grey picture that is decoded from the points.")
    smoothness: NonNegative = Field(0.1, description="Weight of the squared change in the points' velocities.")
    presence: Fraction = Field(0.2, description="A point is pruned if less than this of its map lies at its peak.")

    learner = "rlcli_plugins.vision.pretraining:AutoencoderLearner"

    def problems(self, task: TaskFacts, steps: int) -> Iterator[SettingError]:
        yield from super().problems(task, steps)
        if not point_count(self.acting):
            yield SettingError("student", "needs `policy_kwargs: {features_extractor_class: spatial_softmax}`.")


class GoalImage(RewardSettings):
    """Minus the mean distance of the policy's feature points from their places in a picture. A plugin."""

    name: Literal["goal_image"] = "goal_image"
    image: str | None = Field(None, description="The picture: any image file of the camera's shape.")

    model = "rlcli_plugins.vision.goal:GoalModel"

    @property
    def is_saved(self) -> bool:
        return True

    @property
    def takes_points(self) -> bool:
        return True

    def problems(self, task: TaskFacts, algorithm: Any) -> Iterator[SettingError]:
        if obstacle := points_obstacle(task, algorithm):
            yield SettingError("name", f"goal_image {obstacle}.")
        elif algorithm.worker_count():
            yield SettingError("name", f"each worker of {algorithm.name} would take other points. Use it as `saved`.")
        if not self.image:
            yield SettingError("image", "is required, and missing.")
        elif task.observations.has_images:
            try:
                read_picture(self.image, image_part(task.observations)[1])
            except ValueError as error:
                yield SettingError("image", str(error))
