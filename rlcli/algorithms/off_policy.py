"""Settings shared by the algorithms that learn from a replay buffer."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, field_validator

from rlcli.algorithms import library
from rlcli.algorithms.library import BatchSize, Gamma, LibrarySettings
from rlcli.errors import SettingError
from rlcli.recipe.fields import Count, Integer, Natural, PositiveFraction, Settings

if TYPE_CHECKING:
    from rlcli.environments.facts import TaskFacts

LEARNERS = "rlcli.algorithms.sb3.off_policy"

Tau = Annotated[PositiveFraction, Field(description="Share of the way that target networks move at each update.")]
TrainFreq = Annotated[
    Annotated[Count, Tag("<steps>")] | Annotated[tuple[Count, Literal["step", "episode"]], Tag("<with unit>")],
    Discriminator(lambda value: "<with unit>" if isinstance(value, list | tuple) else "<steps>"),
    Field(description="Steps of each copy between updates, or such as [1, episode]."),
]


_LEAVING_GOALS_ALONE = {"gymnasium.wrappers.TimeLimit", "rlcli.TimeFeature"}


class Hindsight(Settings):
    """Hindsight experience replay, for goal tasks. `her: true` takes these defaults."""

    n_sampled_goal: Count = Field(4, le=1000, description="Relabelled samples for each real one.")
    goal_selection_strategy: Literal["future", "final", "episode"] = Field(
        "future", description="Which of the episode's achieved goals stands in for the real one."
    )
    copy_info_dict: bool = Field(False, description="Give `compute_reward` the numbers in each step's `info`.")

    short_form = "boolean"


class OffPolicySettings(LibrarySettings):
    """The base for an algorithm that trains an SB3 policy from a replay buffer."""

    policy: Literal["MlpPolicy", "CnnPolicy", "MultiInputPolicy"] | None = library.POLICY
    buffer_size: Count = Field(1_000_000, description="Transitions that the replay buffer holds.")
    learning_starts: Natural = Field(100, description="Steps before the first update; a new policy acts at random.")
    batch_size: BatchSize = 256
    gamma: Gamma = 0.99
    train_freq: TrainFreq = 1
    gradient_steps: Integer = Field(1, ge=-1, le=10**6, description="Minibatches per update; -1 for one per step.")
    n_steps: Count = Field(1, le=1000, description="Rewards summed before bootstrapping.")
    optimize_memory_usage: bool = Field(False, description="Must be false: it drops each episode's last observation.")
    her: Annotated[Hindsight | None, BeforeValidator(lambda v: {} if v is True else None if v is False else v)] = Field(
        None, description="Hindsight experience replay: `true`, or its settings."
    )

    @field_validator("optimize_memory_usage")
    @classmethod
    def _keeps_final_observations(cls, optimize: bool) -> bool:
        if optimize:
            raise ValueError("would treat time limits as terminations. To save memory, lower buffer_size.")
        return optimize

    @field_validator("gradient_steps")
    @classmethod
    def _trains(cls, gradient_steps: int) -> int:
        if gradient_steps == 0:
            raise ValueError("0 would never train. Give a count, or -1 for one per step.")
        return gradient_steps

    def _period(self) -> tuple[int, str]:
        return self.train_freq if isinstance(self.train_freq, tuple) else (self.train_freq, "step")

    def rollout_steps(self, n_envs: int) -> int:
        count, unit = self._period()
        return count * n_envs if unit == "step" else 1

    def buffer_bytes(self, task: "TaskFacts", steps: int) -> int:
        # Rows take memory only as they fill, but the system refuses any one array that is larger than all of it.
        return max(self.checkpoint_bytes(task, steps), self.buffer_size * task.observations.bytes)

    def checkpoint_bytes(self, task: "TaskFacts", steps: int) -> int:
        return min(self.buffer_size, steps) * (2 * task.observations.bytes + task.actions.bytes + 12)

    def continued(self) -> Self:
        return self.model_copy(update={"learning_starts": 0})

    def architecture(self) -> dict[str, Any]:
        shaping = super().architecture()
        # Critics do not pass between different algorithms, so their number is free.
        shaping["policy_kwargs"].pop("n_critics", None)
        return shaping

    def problems(self, task: "TaskFacts", steps: int) -> Iterator[SettingError]:
        yield from super().problems(task, steps)
        if self.learning_starts >= steps:
            yield SettingError("learning_starts", f"nothing would be learned in {steps:,} steps. Lower it.")
        if self._period()[1] == "episode" and (task.n_envs > 1 or task.max_episode_steps is None):
            yield SettingError("train_freq", "counting episodes needs `n_envs: 1` and a time limit. Count steps.")
        if self.n_steps > 1 and task.observations.keyed:
            yield SettingError("n_steps", "SB3 has no n-step buffer for Dict observations, or for HER. Leave it at 1.")
        if self.her:
            yield from self._hindsight_problems(task)

    def reward_obstacle(self, task: "TaskFacts", changes: bool) -> SettingError | None:
        if self.her:
            return SettingError("her", "pays by the task's compute_reward, which would bypass the recipe's `reward`.")
        if changes and self.n_steps > 1:
            return SettingError("n_steps", "sums stored rewards, and this reward changes in training. Leave it at 1.")
        return None

    def _hindsight_problems(self, task: "TaskFacts") -> Iterator[SettingError]:
        if not task.has_goals:
            yield SettingError(
                "her", "needs a goal task: `achieved_goal` and `desired_goal` observations, and `compute_reward`."
            )
        elif task.observations.frame_stack > 1 or set(task.wrappers) - _LEAVING_GOALS_ALONE:
            yield SettingError("her", "recomputes rewards from the bare task's goals, past any wrapper or frame_stack.")
        elif task.max_episode_steps is None:
            yield SettingError("her", "samples whole episodes. Set environment.max_episode_steps.")
        else:
            needed = task.max_episode_steps * task.n_envs
            if self.learning_starts < needed and not task.carries_on:
                message = f"HER samples only finished episodes. Raise it to {needed} (the time limit times n_envs)."
                yield SettingError("learning_starts", message)
            if self.buffer_size < 2 * needed:
                yield SettingError("buffer_size", f"HER needs room for two episodes of each copy: {2 * needed}.")
