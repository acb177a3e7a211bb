"""Settings of the tabular methods."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field

from rlcli.plugin import Count, Fraction, Real, Scheduled, SettingError, TaskFacts, unless_given, value_at
from rlcli_plugins.tabular.common import TabularSettings
from rlcli_plugins.tabular.numbering import Numbering
from rlcli_plugins.tabular.planner_settings import PlannerSettings

_LONGEST_HORIZON, _MOST_CHOICES = 1_000_000, 200_000_000
_MODEL_FREE = "rlcli_plugins.tabular.model_free"
_Discount = Annotated[Fraction, Field(lt=1, description="The discount, below 1.")]


class ValueIteration(PlannerSettings):
    """Value iteration on a table of the states, with or without a horizon. A plugin."""

    name: Literal["value_iteration"] = "value_iteration"
    horizon: Count | None = unless_given("Steps to plan for, with a policy that depends on the time. Default: no end.")

    @property
    def planned_steps(self) -> int | None:
        return self.horizon

    @property
    def bootstraps(self) -> bool:
        return not self.horizon

    def architecture(self) -> dict[str, Any]:
        return {"horizon": self.horizon} if self.horizon else {}

    def table_problems(self, task: TaskFacts) -> Iterator[SettingError]:
        yield from super().table_problems(task)
        if self.horizon:
            longest = min(_LONGEST_HORIZON, _MOST_CHOICES // Numbering(task.observations.space()).count)
            if self.horizon > longest:
                yield SettingError(
                    "horizon", f"keeps an action for each state and step. Here its limit is {longest:,}."
                )
            for key in ("tolerance", "max_sweeps"):
                if getattr(self, key) != type(self).model_fields[key].default:
                    yield SettingError(
                        key, "has no effect with a `horizon`, which takes one exact sweep for each step."
                    )
        elif self.gamma == 1 and self.plays:
            yield SettingError("gamma", "must be below 1, since a learned model may never end. Or set a `horizon`.")


class PolicyIteration(PlannerSettings):
    """Policy iteration (Howard, 1960) on a table of the states. A plugin."""

    name: Literal["policy_iteration"] = "policy_iteration"
    gamma: _Discount = 0.99


class ModelFreeSettings(TabularSettings):
    learning_rate: Scheduled | None = Field(
        None, description="The step size, up to 1. Default: one that falls with the visits to each state and action."
    )
    epsilon: Scheduled | None = Field(
        None, description="The chance of a random action. Default: down to 0, from 1 or, after a handover, 0.1."
    )
    initial_value: Real = Field(0.0, ge=-1e12, le=1e12, description="Of every action. A high one makes it explore.")

    def rollout_steps(self, n_envs: int) -> int:
        return n_envs

    def table_problems(self, task: TaskFacts) -> Iterator[SettingError]:
        for key in ("learning_rate", "epsilon"):
            setting = getattr(self, key) or 0.0
            corners = [0.0, 1.0, *(share for share, _ in getattr(setting, "piecewise", None) or ())]
            if max(value_at(setting, share) for share in corners) > 1:
                yield SettingError(key, "must be at most 1.")
        if self.learning_rate == 0:
            yield SettingError("learning_rate", "is 0, so nothing would be learned.")


class QLearning(ModelFreeSettings):
    """Q-learning (Watkins, 1989) on a table of the states. A plugin."""

    name: Literal["q_learning"] = "q_learning"

    learner = f"{_MODEL_FREE}:QLearner"


class SARSA(ModelFreeSettings):
    """One-step SARSA (Rummery and Niranjan, 1994) on a table of the states. A plugin."""

    name: Literal["sarsa"] = "sarsa"

    learner = f"{_MODEL_FREE}:SarsaLearner"


class TDLambda(ModelFreeSettings):
    """TD(λ) on action values, which is SARSA(λ), with replacing traces on a table of the states. A plugin."""

    name: Literal["td_lambda"] = "td_lambda"
    trace_decay: Fraction = Field(0.6, description="λ: 0 is sarsa, and 1 is close to monte_carlo.")

    learner = f"{_MODEL_FREE}:TraceLearner"


class MonteCarlo(ModelFreeSettings):
    """On-policy first-visit Monte Carlo control on a table of the states. A plugin."""

    name: Literal["monte_carlo"] = "monte_carlo"

    learner = f"{_MODEL_FREE}:MonteCarloLearner"


class E3(TabularSettings):
    """Explicit Explore or Exploit (Kearns and Singh, 2002) on a table of the states. A plugin."""

    name: Literal["e3"] = "e3"
    gamma: _Discount = 0.99
    known_after: Count = Field(10, description="A state is known once each of its actions was tried this often.")
    escape_chance: Fraction = Field(
        0.01, gt=0, description="It explores while its discounted chance to reach an unknown state is at least this."
    )

    learner = "rlcli_plugins.tabular.e3:E3Learner"
    scales_rewards: ClassVar[bool] = False

    def rollout_steps(self, n_envs: int) -> int:
        return n_envs

    def replays(self, task: TaskFacts) -> bool:
        return True

    def can_carry_on(self, earlier: Self) -> bool:
        """What it has counted holds under any settings, but a shaped reward depends on the discount."""
        return self.gamma == earlier.gamma
