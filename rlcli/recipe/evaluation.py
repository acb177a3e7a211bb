"""The `evaluation` section."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from rlcli.recipe.environment import Environment
from rlcli.recipe.fields import Count, Fraction, Name, Natural, Real, Settings, unless_given
from rlcli.recipe.randomization import Randomization

MAIN_SCENARIO = "default"
EPISODE_CAP = 10_000


class Expect(Settings):
    """The recipe's claim. A run that falls short of it exits with status 1."""

    mean_return: Real | None = Field(None, alias="return", description="The mean return is at least this.")
    success_rate: Fraction | None = Field(None, description="At least this share of episodes ends in success.")
    training_return: Real | None = unless_given(
        "The mean return of each `log_every` steps of training, averaged over the stage, is at least this."
    )
    at_most: dict[str, Real] | None = unless_given("Bounds on the means of the terms that the task reports, by name.")

    @model_validator(mode="after")
    def _claims_something(self) -> Self:
        if {self.mean_return, self.success_rate, self.training_return} == {None} and not self.at_most:
            raise ValueError("give `return`, `success_rate`, `training_return` or `at_most`.")
        return self


class Scenario(Settings):
    """Other conditions under which the policy is scored. `environment` keys may also stand here directly."""

    environment: dict[str, Any] = Field({}, description="Keys merged over the training environment.")
    randomization: Randomization | None = unless_given("Takes the place of training's. Default: the same.")
    expect: Expect | None = Field(None, description="This scenario's own claim.")

    @classmethod
    def expand(cls, written: Any) -> Any:
        if not isinstance(written, dict) or not isinstance(written.get("environment", {}), dict):
            return {} if written is None else written
        written = written | ({"randomization": []} if written.get("randomization", True) is None else {})
        direct = {key: value for key, value in written.items() if key in Environment.model_fields}
        rest = {key: value for key, value in written.items() if key not in direct}
        return rest | {"environment": written.get("environment", {}) | direct}


class Evaluation(Settings):
    """How the policy is scored: in the training environment, on the task's own reward."""

    episodes: Count = Field(10, le=1_000_000, description="Episodes per evaluation and scenario.")
    every: Natural | None = Field(
        None,
        description="Steps between evaluations; 0 evaluates only at the end. Default: a fifth of the stage, and at "
        "least 10,000. For an environment that is not `replayable`, 0.",
    )
    deterministic: bool = Field(True, description="Take the policy's most likely action, not a sample.")
    max_episode_steps: Count | None = Field(
        None, description=f"Steps at which an episode is cut and reported. Default: {EPISODE_CAP:,} with no time limit."
    )
    expect: Expect | None = Field(None, description="The recipe's claim about its final policy.")
    benchmark: Literal["rllab"] | None = unless_given("The published table beside which `report` sets this run.")
    scenarios: dict[Name, Scenario] = Field({}, description="Further conditions to score, by name.")

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {} if written is None else written
