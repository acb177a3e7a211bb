"""Settings of the algorithms that learn from each rollout and then discard it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from rlcli.algorithms import library
from rlcli.algorithms.library import BatchSize, Gamma, LearningRate, LibrarySettings, MaxGradNorm, SdeSampleFreq, UseSde
from rlcli.algorithms.networks import ActorCriticNetwork, CategoricalNetwork, RecurrentNetwork
from rlcli.algorithms.settings import ACCELERATED
from rlcli.errors import SettingError
from rlcli.recipe.fields import Count, Fraction, NonNegative, Positive
from rlcli.recipe.schedules import Scheduled

if TYPE_CHECKING:
    from rlcli.environments.facts import TaskFacts

RolloutLength = Annotated[Count, Field(description="Steps that each copy of the environment adds to a rollout.")]
GaeLambda = Annotated[Fraction, Field(description="GAE's trade of bias (0) against variance (1).")]
NormalizeAdvantage = Annotated[bool, Field(description="Standardize the advantages of each batch.")]
_LEARNERS = "rlcli.algorithms.sb3.on_policy"


class RolloutSettings(LibrarySettings):
    policy: Literal["MlpPolicy", "CnnPolicy", "MultiInputPolicy"] | None = library.POLICY
    n_steps: RolloutLength = 2048
    gamma: Gamma = 0.99
    gae_lambda: GaeLambda = 0.95
    normalize_advantage: NormalizeAdvantage = True

    stochastic = has_separate_critic = True
    family = "actor-critic"

    def rollout_steps(self, n_envs: int) -> int:
        return self.n_steps * n_envs

    def buffer_bytes(self, task: "TaskFacts", steps: int) -> int:
        # The rollout is copied once as it is flattened into minibatches.
        return 2 * self.rollout_steps(task.n_envs) * (task.observations.bytes + task.actions.bytes + 24)

    def problems(self, task: "TaskFacts", steps: int) -> Iterator[SettingError]:
        yield from super().problems(task, steps)
        if self.normalize_advantage and self.rollout_steps(task.n_envs) == 1:
            yield SettingError(
                "n_steps", "one sample cannot be standardized. Raise it, or turn off normalize_advantage."
            )


class OnPolicySettings(RolloutSettings):
    """The base for an algorithm that trains SB3's actor-critic policy on rollouts."""

    use_sde: UseSde = False
    sde_sample_freq: SdeSampleFreq = -1
    policy_kwargs: ActorCriticNetwork = Field(default_factory=ActorCriticNetwork, description=library.POLICY_KWARGS)

    has_density = clonable = True

    def problems(self, task: "TaskFacts", steps: int) -> Iterator[SettingError]:
        yield from super().problems(task, steps)
        if self.policy_kwargs.squash_output and not self.use_sde:
            yield SettingError("policy_kwargs.squash_output", "works only with `use_sde: true`.")


class _GradientSettings(RolloutSettings):
    ent_coef: Scheduled = Field(0.0, description="Weight of the entropy bonus: a number or a schedule.")
    vf_coef: NonNegative = Field(0.5, description="Weight of the value loss.")
    max_grad_norm: MaxGradNorm = 0.5


class _ClippedSettings(_GradientSettings):
    batch_size: BatchSize = 64
    n_epochs: Count = Field(10, le=10_000, description="Passes over each rollout.")
    clip_range: Scheduled = Field(0.2, description="How far the probability ratio may leave 1.")
    clip_range_vf: Scheduled | None = Field(None, description="How far a value may move. Default: no limit.")
    target_kl: Positive | None = Field(None, description="End an update early at 1.5 times this KL divergence.")

    def problems(self, task: "TaskFacts", steps: int) -> Iterator[SettingError]:
        yield from super().problems(task, steps)
        rollout = self.rollout_steps(task.n_envs)
        # SB3's PPO leaves a last minibatch of one as it is; sb3-contrib's variants turn it into NaN.
        lone_sample = self.batch_size == 1 or (rollout % self.batch_size == 1 and self.name != "ppo")
        if self.normalize_advantage and lone_sample and rollout > 1:
            message = f"leaves a minibatch of one sample, which cannot be standardized. Choose a divisor of {rollout}."
            yield SettingError("batch_size", message)
        if self.clip_range_vf == 0:
            yield SettingError("clip_range_vf", "must be above 0. For no limit, leave it out.")


class A2C(_GradientSettings, OnPolicySettings):
    """Advantage actor-critic, from SB3."""

    name: Literal["a2c"] = "a2c"
    learning_rate: LearningRate = 7e-4
    n_steps: RolloutLength = 5
    gae_lambda: GaeLambda = 1.0
    normalize_advantage: NormalizeAdvantage = False
    use_rms_prop: bool = Field(True, description="Use RMSprop and not Adam, unless policy_kwargs names an optimizer.")
    rms_prop_eps: Positive = Field(1e-5, description="RMSprop's epsilon.")
    policy_kwargs: ActorCriticNetwork = Field(default_factory=ActorCriticNetwork, description=library.POLICY_KWARGS)

    learner = f"{_LEARNERS}:A2CLearner"
    accelerates = ACCELERATED


class PPO(_ClippedSettings, OnPolicySettings):
    """Proximal policy optimization, from SB3."""

    name: Literal["ppo"] = "ppo"
    policy_kwargs: ActorCriticNetwork = Field(default_factory=ActorCriticNetwork, description=library.POLICY_KWARGS)

    learner = f"{_LEARNERS}:PPOLearner"
    accelerates = ACCELERATED


class MaskablePPO(_ClippedSettings):
    """PPO that never takes an action which the environment's `action_masks()` forbids, from sb3-contrib."""

    name: Literal["maskable_ppo"] = "maskable_ppo"
    policy_kwargs: CategoricalNetwork = Field(default_factory=CategoricalNetwork, description=library.POLICY_KWARGS)

    learner = f"{_LEARNERS}:MaskablePPOLearner"
    accelerates = ACCELERATED
    action_spaces = ("Discrete", "MultiDiscrete", "MultiBinary")
    masked = True


class RecurrentPPO(_ClippedSettings, OnPolicySettings):
    """PPO with an LSTM policy, from sb3-contrib."""

    name: Literal["recurrent_ppo"] = "recurrent_ppo"
    policy: Literal["MlpLstmPolicy", "CnnLstmPolicy", "MultiInputLstmPolicy"] | None = library.POLICY  # type: ignore[assignment]
    n_steps: RolloutLength = 128
    batch_size: BatchSize = 128
    policy_kwargs: RecurrentNetwork = Field(default_factory=RecurrentNetwork, description=library.POLICY_KWARGS)

    learner = f"{_LEARNERS}:RecurrentPPOLearner"
    family = "recurrent actor-critic"
    has_density = clonable = False
    policies = ("MlpLstmPolicy", "CnnLstmPolicy", "MultiInputLstmPolicy")

    def problems(self, task: "TaskFacts", steps: int) -> Iterator[SettingError]:
        yield from super().problems(task, steps)
        if self.policy_kwargs.squash_output:
            message = "sb3-contrib would train on unscaled actions and act on scaled ones. Leave it out."
            yield SettingError("policy_kwargs.squash_output", message)
