"""Settings of the rewards that are learned on imitation's networks."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field

from rlcli.algorithms.networks import Layers
from rlcli.algorithms.settings import AlgorithmSettings
from rlcli.errors import SettingError
from rlcli.recipe.expressions import Expression
from rlcli.recipe.fields import Count, NonNegative, Positive
from rlcli.rewards import formulas
from rlcli.rewards.settings import Every, RewardSettings, update_period

if TYPE_CHECKING:
    from rlcli.environments.facts import TaskFacts

_REPLAY_MEMORY = 20_000
GradientPenalty = Annotated[
    NonNegative, Field(description="Weight of the squared slope of the discriminator, between the two sides' steps.")
]


class LearnedReward(RewardSettings):
    """The base for a reward whose network takes some steps of Adam at a time."""

    net_arch: Layers = Field([64, 64], description="Widths of the network's hidden layers.")
    use_action: bool = Field(True, description="Whether the reward may depend on the action.")
    learning_rate: Positive = Field(1e-3, description="Adam's step size.")
    every: Every = None
    updates: Count = Field(10, le=10**6, description="Minibatches in each update.")

    learns = True

    @property
    def is_saved(self) -> bool:
        return True

    def resolved(self, task: "TaskFacts", algorithm: AlgorithmSettings, steps: int) -> Self:
        return self.model_copy(update={"every": self.every or update_period(task, algorithm, steps)})


class MaximumEntropyReward(LearnedReward):
    """The base for a reward that explains a teacher as maximizing it plus the policy's entropy."""

    entropy: NonNegative | None = Field(
        None,
        description="Weight of the policy's entropy in what the learner is paid. Default: 1, or 0 for SAC and its "
        "kin, which add the entropy themselves.",
    )

    needs_density = True

    def resolved(self, task: "TaskFacts", algorithm: AlgorithmSettings, steps: int) -> Self:
        entropy = float(algorithm.is_paid_entropy(task)) if self.entropy is None else self.entropy
        return super().resolved(task, algorithm, steps).model_copy(update={"entropy": entropy})


class _Adversarial(LearnedReward):
    use_next_state: bool = Field(False, description="Whether the reward may depend on the next observation.")
    batch_size: Count = Field(256, le=10**6, description="Demonstrated steps in a minibatch, beside as many others.")
    memory: Count | None = Field(
        None,
        description="The learner's latest steps that minibatches are drawn from. Default: `every`, or "
        f"{_REPLAY_MEMORY:,} for an algorithm that replays.",
    )
    gradient_penalty: GradientPenalty = 0.1

    needs_imitation = True

    def resolved(self, task: "TaskFacts", algorithm: AlgorithmSettings, steps: int) -> Self:
        timed = super().resolved(task, algorithm, steps)
        usual = _REPLAY_MEMORY if algorithm.replays(task) else timed.every
        return timed.model_copy(update={"memory": self.memory or usual})

    def uses_demonstrations(self) -> bool:
        return True


class GAIL(_Adversarial):
    """Generative adversarial imitation learning (Ho and Ermon, 2016), with an absorbing state."""

    name: Literal["gail"] = "gail"

    model = "rlcli.rewards.adversarial:GAILModel"


class AIRL(_Adversarial, MaximumEntropyReward):
    """Adversarial inverse reinforcement learning (Fu, Luo and Levine, 2018), with an absorbing state."""

    name: Literal["airl"] = "airl"
    # Its reward must be steep enough in the action to outweigh the entropy.
    gradient_penalty: GradientPenalty = 0.01

    model = "rlcli.rewards.adversarial:AIRLModel"


class Preferences(LearnedReward):
    """A reward learned from comparisons of fragments (Christiano et al., 2017), by a scripted teacher or in a file."""

    name: Literal["preferences"] = "preferences"
    teacher: Expression | None = Field(
        None, description="The scripted teacher prefers the fragment with the larger sum of this. Default: `reward`."
    )
    comparisons: Count | None = Field(
        None, le=10**6, description="Pairs that the scripted teacher judges in the whole stage. Default: 1,000."
    )
    pairs: str | None = Field(None, description="In place of a teacher: a CSV file that compares `demonstrations`.")
    fragment: Count = Field(25, le=10_000, description="Steps in each side of a pair.")
    use_next_state: bool = Field(False, description="Whether the reward may depend on the next observation.")
    batch_size: Count = Field(32, le=10**5, description="Pairs in a minibatch.")
    n_epochs: Count = Field(50, le=10**5, description="Passes over a file of pairs, before the policy is trained.")

    model = "rlcli.rewards.preferences:PreferenceModel"
    needs_imitation = True

    def resolved(self, task: "TaskFacts", algorithm: AlgorithmSettings, steps: int) -> Self:
        # Each copy must take a fragment's steps between updates.
        least = 2 * self.fragment * task.n_envs
        defaults = {"every": self.every or update_period(task, algorithm, steps, least)}
        scripted = {"teacher": self.teacher or "reward", "comparisons": self.comparisons or 1000}
        return self.model_copy(update=defaults if self.pairs else defaults | scripted)

    def problems(self, task: "TaskFacts", algorithm: AlgorithmSettings) -> Iterator[SettingError]:
        for key in ("teacher", "comparisons") if self.pairs else ():
            if getattr(self, key):
                yield SettingError(key, "is for a scripted teacher, and `pairs` takes its place. Leave one out.")
        for key in ("updates",) if self.pairs else ("n_epochs",):
            if getattr(self, key) != Preferences.model_fields[key].default:
                yield SettingError(key, f"has no effect {'with' if self.pairs else 'without'} `pairs`. Leave it out.")
        if not self.pairs:
            yield from self._fragment_problems(task)
            if fault := formulas.fault(self.teacher or "", task):
                yield SettingError("teacher", fault)

    def uses_demonstrations(self) -> bool:
        return bool(self.pairs)

    def reads_task_reward(self) -> bool:
        return formulas.reads_reward(self.teacher or "")

    def held_steps(self, task: "TaskFacts") -> int:
        return super().held_steps(task) + 2 * self.fragment * (self.comparisons or 0)

    def _fragment_problems(self, task: "TaskFacts") -> Iterator[SettingError]:
        if self.fragment > (limit := task.max_episode_steps or self.fragment):
            yield SettingError("fragment", f"is longer than an episode, of {limit:,} steps. Lower it.")
        elif (least := self.fragment * task.n_envs) > (self.every or 0):
            yield SettingError("every", f"must be at least {least:,}: a fragment of each copy.")
