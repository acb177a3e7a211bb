"""Settings of the rewards and bonuses that training does not change."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from rlcli.algorithms.settings import AlgorithmSettings
from rlcli.errors import SettingError
from rlcli.recipe.expressions import Expression
from rlcli.rewards import formulas
from rlcli.rewards.settings import BonusSettings, RewardPart, RewardSettings

if TYPE_CHECKING:
    from rlcli.environments.facts import TaskFacts

_MODELS = "rlcli.rewards.fixed"


class EnvironmentReward(RewardSettings):
    """The environment's own reward."""

    name: Literal["environment"] = "environment"

    model = f"{_MODELS}:Unchanged"
    has_formula = True

    def reads_task_reward(self) -> bool:
        return True


class _Formula(RewardPart):
    expression: Expression = Field(description="Arithmetic over obs, action, next_obs, terminated and reward.")

    model = f"{_MODELS}:Formula"
    has_formula = True

    def problems(self, task: "TaskFacts", algorithm: AlgorithmSettings) -> Iterator[SettingError]:
        if fault := formulas.fault(self.expression, task):
            yield SettingError("expression", fault)

    def reads_task_reward(self) -> bool:
        return formulas.reads_reward(self.expression)


class ExpressionReward(_Formula, RewardSettings):
    """A reward that is written as arithmetic."""

    name: Literal["expression"] = "expression"


class ExpressionBonus(_Formula, BonusSettings):
    """A bonus that is written as arithmetic."""

    name: Literal["expression"] = "expression"


class Potential(BonusSettings):
    """Potential-based shaping (Ng, Harada and Russell, 1999), which leaves the optimal policy as it is."""

    name: Literal["potential"] = "potential"
    expression: Expression = Field(description="How good a state is, as arithmetic over obs.")

    model = f"{_MODELS}:Shaping"

    def problems(self, task: "TaskFacts", algorithm: AlgorithmSettings) -> Iterator[SettingError]:
        if fault := formulas.fault(self.expression, task, only=["obs"]):
            yield SettingError("expression", fault)
        if not algorithm.bootstraps:
            cause = "compares whole returns, which shaping would either leave alone or distort"
            yield SettingError("name", f"{algorithm.name} {cause}. Use an `expression` bonus.")


class SavedReward(RewardSettings):
    """A reward that an earlier stage or another run learned, frozen."""

    name: Literal["saved"] = "saved"
    source: str = Field(alias="from", description="An earlier stage's name, a run, or one of its checkpoints.")

    model = f"{_MODELS}:Frozen"

    @classmethod
    def expand(cls, written: Any) -> Any:
        if isinstance(written, dict) and type(written.get("from")) in (int, float):
            return written | {"from": str(written["from"])}
        return written
