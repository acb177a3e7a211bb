"""Settings that every algorithm built on SB3 shares."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field

from rlcli.algorithms.extractors import extractor_problems, is_installed
from rlcli.algorithms.networks import NOT_ARCHITECTURE, Network
from rlcli.algorithms.settings import AlgorithmSettings
from rlcli.errors import SettingError
from rlcli.recipe.fields import Count, Fraction, Integer, Positive, Settings
from rlcli.recipe.schedules import Scheduled

if TYPE_CHECKING:
    from rlcli.environments.facts import TaskFacts

LearningRate = Annotated[Scheduled, Field(description="The optimizer's step size: a number or a schedule.")]
Gamma = Annotated[Fraction, Field(description="The discount. Reward normalization uses it too.")]
BatchSize = Annotated[Count, Field(le=10**7, description="Samples in a minibatch.")]
MaxGradNorm = Annotated[Positive, Field(description="Gradients are scaled down to this norm.")]
UseSde = Annotated[bool, Field(description="Explore by generalized state-dependent noise (gSDE). Box actions only.")]
SdeSampleFreq = Annotated[Integer, Field(ge=-1, description="Steps between draws of gSDE noise; -1 for each rollout.")]
POLICY = Field(None, description="The kind of network. Default: the one that fits the observations.")
POLICY_KWARGS = "The networks' shape and optimizer."

# NatureCNN's three convolutions leave nothing of a smaller image.
SMALLEST_IMAGE = 36
_CNN_MULTIPLICATIONS_PER_PIXEL = 1300
_FIXED_FOR_CARRYING_ON = ("name", "policy_kwargs", "use_rms_prop", "rms_prop_eps", "buffer_size", "her")


class LibrarySettings(AlgorithmSettings):
    policy: Any = None
    learning_rate: LearningRate = 3e-4
    policy_kwargs: Network

    hidden_state = "passed over"
    # The policy for vectors, images and Dicts. None where the algorithm has none.
    policies: ClassVar[tuple[str, str | None, str | None]] = ("MlpPolicy", "CnnPolicy", "MultiInputPolicy")
    default_layers: ClassVar[Any] = [64, 64]
    default_layers_after_cnn: ClassVar[Any] = []

    def resolved(self, task: "TaskFacts") -> Self:
        vectors, images, dicts = self.policies
        fitting = dicts if task.observations.keyed else images if task.observations.has_images else vectors
        policy, network = self.policy or fitting, self.policy_kwargs
        if network.net_arch is None:
            stock_cnn = policy == images and not getattr(network, "features_extractor_class", None)
            layers = self.default_layers_after_cnn if stock_cnn else self.default_layers
            network = type(network).model_validate(network.model_dump() | {"net_arch": layers})
        return self.model_copy(update={"policy": policy, "policy_kwargs": network})

    def problems(self, task: "TaskFacts", steps: int) -> Iterator[SettingError]:
        yield from self._policy_problems(task)
        if getattr(self, "use_sde", False) and task.actions.kind != "Box":
            yield SettingError("use_sde", f"gSDE needs Box actions, and these are {task.actions.kind}.")
        if not getattr(self, "use_sde", True):
            for key, unused in (("sde_sample_freq", -1), ("use_sde_at_warmup", False)):
                if getattr(self, key, unused) != unused:
                    yield SettingError(key, "has no effect without `use_sde: true`.")

    def _policy_problems(self, task: "TaskFacts") -> Iterator[SettingError]:
        _, images, dicts = self.policies
        observations = task.observations
        if self.policy is None:
            kind = "Dict observations" if observations.keyed else "images"
            yield SettingError("name", f"{self.name} has no network for {kind}. Choose another algorithm.")
        elif observations.keyed != (self.policy == dicts) or (self.policy == images and not observations.has_images):
            yield SettingError("policy", f"{self.policy} does not fit {observations.raw}. Leave it out.")
        elif is_installed(self.policy_kwargs):
            yield from extractor_problems(self.policy_kwargs, task)
        elif not self.user_classes():
            takes = {images: "features_dim", dicts: "cnn_output_dim"}.get(self.policy)
            for key, value in (getattr(self.policy_kwargs, "features_extractor_kwargs", None) or {}).items():
                if key != takes or type(value) is not int or not 0 < value <= 16_384:
                    wanted = f"only {takes}, a width" if takes else "no arguments"
                    yield SettingError("policy_kwargs.features_extractor_kwargs", f"{self.policy} takes {wanted}.")
            for part in observations.parts.values():
                if self.policy in (images, dicts) and part.is_image and min(part.shape[1:]) < SMALLEST_IMAGE:
                    yield SettingError(
                        "policy",
                        f"its convolutions need images of {SMALLEST_IMAGE} pixels a side or more, not {part.raw.shape}."
                        " Enlarge them, give a features_extractor_class, or (outside a Dict) choose an Mlp policy.",
                    )

    def user_classes(self) -> dict[str, str]:
        dotted = getattr(self.policy_kwargs, "features_extractor_class", None)
        return (
            {"policy_kwargs.features_extractor_class": dotted}
            if dotted and not is_installed(self.policy_kwargs)
            else {}
        )

    def architecture(self) -> dict[str, Any]:
        shaping = self.model_dump(include={"policy", "use_sde"})
        return shaping | {"policy_kwargs": self.policy_kwargs.model_dump(exclude=NOT_ARCHITECTURE)}

    def can_carry_on(self, earlier: Self) -> bool:
        return all(getattr(self, key, None) == getattr(earlier, key, None) for key in _FIXED_FOR_CARRYING_ON)

    def update_size(self, task: "TaskFacts") -> int:
        layers = self.policy_kwargs.net_arch
        per_sample = 0
        for hidden in dict(layers).values() if isinstance(layers, Settings) else (layers, layers):
            per_sample += sum(a * b for a, b in pairwise([task.observations.vector_size, *hidden]))
        pixels = sum(part.shape[1] * part.shape[2] for part in task.observations.parts.values() if part.is_image)
        batch_size = getattr(self, "batch_size", self.rollout_steps(task.n_envs))
        return batch_size * (per_sample + pixels * _CNN_MULTIPLICATIONS_PER_PIXEL)
