"""Settings of augmented random search."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field

from rlcli.algorithms import library
from rlcli.algorithms.library import LearningRate, LibrarySettings
from rlcli.algorithms.networks import SearchNetwork
from rlcli.errors import SettingError
from rlcli.recipe.fields import Count, Real
from rlcli.recipe.schedules import Scheduled

if TYPE_CHECKING:
    from rlcli.environments.facts import TaskFacts


class ARS(LibrarySettings):
    """Augmented random search, from sb3-contrib. It compares whole returns, so rewards are never normalized."""

    name: Literal["ars"] = "ars"
    policy: Literal["MlpPolicy", "LinearPolicy"] | None = library.POLICY
    learning_rate: LearningRate = 0.02
    n_delta: Count = Field(8, le=10_000, description="Random directions per update, each tried both ways.")
    n_top: Count | None = Field(None, description="The best directions that the update uses. Default: all.")
    delta_std: Scheduled = Field(0.05, description="Size of a perturbation: a number or a schedule.")
    zero_policy: bool = Field(True, description="Start from zero weights.")
    alive_bonus_offset: Real = Field(0.0, description="Added to each reward, to cancel a bonus for staying alive.")
    n_eval_episodes: Count = Field(1, le=10_000, description="Episodes that score each candidate.")
    policy_kwargs: SearchNetwork = Field(default_factory=SearchNetwork, description="The policy's shape.")

    learner = "rlcli.algorithms.sb3.random_search:ARSLearner"
    accelerates = ("collection",)
    action_spaces = ("Box", "Discrete")
    policies = ("MlpPolicy", None, None)

    def resolved(self, task: "TaskFacts") -> Self:
        layered = self.policy != "LinearPolicy"
        defaults = {"net_arch": [64, 64] if layered else [], "with_bias": layered, "squash_output": layered}
        missing = {key: value for key, value in defaults.items() if getattr(self.policy_kwargs, key) is None}
        return (
            super().resolved(task).model_copy(update={"policy_kwargs": self.policy_kwargs.model_copy(update=missing)})
        )

    def problems(self, task: "TaskFacts", steps: int) -> Iterator[SettingError]:
        yield from super().problems(task, steps)
        if task.max_episode_steps is None:
            yield SettingError("name", "ars waits for episodes to end. Set environment.max_episode_steps.")
        if self.n_eval_episodes % task.n_envs:
            yield SettingError("n_eval_episodes", f"must be a multiple of n_envs ({task.n_envs}), or steps are wasted.")
        if (self.n_top or 0) > self.n_delta:
            yield SettingError("n_top", f"cannot be above n_delta ({self.n_delta}).")
        if self.policy == "LinearPolicy" and self.policy_kwargs.net_arch:
            yield SettingError("policy_kwargs.net_arch", "LinearPolicy has no hidden layers.")
