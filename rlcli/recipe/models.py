"""The top level of a recipe: what holds for the whole run, and what each stage may change."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SerializeAsAny, field_validator

from rlcli import registry
from rlcli.algorithms.settings import AlgorithmSettings
from rlcli.recipe.demonstrations import DemonstrationSettings
from rlcli.recipe.environment import Environment
from rlcli.recipe.evaluation import Evaluation
from rlcli.recipe.fields import Count, Name, Settings, Text, unless_given
from rlcli.recipe.randomization import Randomization
from rlcli.recipe.seeds import Seed, Seeds
from rlcli.rewards.settings import RewardSettings, validate_reward

FIRST_STAGE = "main"
MAX_STAGES = 100


class Header(Settings):
    name: Text = Field("recipe", min_length=1, max_length=200, description="Names the run. Default: the file's stem.")
    description: Text | None = Field(None, description="What the recipe is for.")
    imports: list[str] = Field([], description="Your own Python: `.py` files or module names, run before training.")
    init: str | None = Field(
        None, description="A run, checkpoint, bundle or SB3 zip whose policy training starts from."
    )
    seed: Seed = Field(0, description="Every random stream derives from it.")
    seeds: Seeds | None = unless_given("A run for each: how many, from 0, or a list. It takes the place of `seed`.")
    engine: Literal["auto", "reference"] = Field(
        "auto",
        description="`auto` is the fast engine where it applies. `reference` is SB3's own collection and update code.",
    )
    device: str = Field(
        "auto", description="`auto`, `cpu`, `cuda` or `cuda:N`. `auto` takes a GPU for images and large networks."
    )
    threads: Count | None = Field(
        None, le=1024, description="CPU threads, which can affect the last bits. Default: by the size of the job."
    )

    @field_validator("device")
    @classmethod
    def _known_device(cls, device: str) -> str:
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device.lower()):
            raise ValueError(f"must be auto, cpu, cuda or cuda:N, not {device!r}.")
        return device.lower()

    def engine_on(self, device: str) -> Literal["fast", "reference"]:
        return "fast" if self.engine == "auto" and not device.startswith("cuda") else "reference"


class Stage(Settings):
    name: Name = Field(description="Names the stage, for `--stage`.")
    steps: Count = Field(description="Environment steps to train for, rounded up to a whole rollout.")
    checkpoint_every: Count | None = Field(None, description="Steps between checkpoints. Default: every two minutes.")
    log_every: Count | None = Field(
        None, description="Steps between rows of metrics.csv. Default: a hundredth of the stage, at most 10,000."
    )
    environment: Environment = Field(description="The task.")
    randomization: Randomization = Field([], description="What varies from episode to episode.")
    demonstrations: DemonstrationSettings | None = Field(None, description="Episodes to learn from.")
    reward: Annotated[SerializeAsAny[RewardSettings], BeforeValidator(validate_reward)] = Field(
        default_factory=lambda: validate_reward(None),
        description="What the learner is paid: its `name`, its settings and its `bonuses`. Default: `environment`.",
    )
    algorithm: Annotated[SerializeAsAny[AlgorithmSettings], BeforeValidator(registry.algorithms.validate)] = Field(
        description="The learner: its `name`, and its hyperparameters under the library's own names."
    )
    evaluation: Evaluation = Field(default_factory=Evaluation, description="How the policy is scored.")


STAGE_KEYS = tuple(key for key in Stage.model_fields if key != "name")


def resolved_recipe(header: Header, stages: list[Stage]) -> dict[str, Any]:
    """The recipe as plain data, with every default written out."""
    written = [stage.model_dump(exclude={"steps"} if stage.algorithm.epochs() else None) for stage in stages]
    if [stage.name for stage in stages] == [FIRST_STAGE]:
        return header.model_dump() | {key: value for key, value in written[0].items() if key != "name"}
    return header.model_dump() | {"stages": written}
