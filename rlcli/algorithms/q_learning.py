"""Settings of the Q-learning algorithms, for Discrete actions."""

from typing import Annotated, Literal, Self

from pydantic import Field

from rlcli.algorithms import library
from rlcli.algorithms.library import BatchSize, LearningRate, MaxGradNorm
from rlcli.algorithms.networks import QNetwork, QuantileNetwork
from rlcli.algorithms.off_policy import LEARNERS, OffPolicySettings, Tau, TrainFreq
from rlcli.algorithms.settings import ACCELERATED
from rlcli.recipe.fields import Count, Fraction, Positive, PositiveFraction

ExplorationFraction = Annotated[PositiveFraction, Field(description="Share of the stage over which epsilon falls.")]
FinalEpsilon = Annotated[Fraction, Field(description="The last chance of a random action.")]


class _QLearningSettings(OffPolicySettings):
    batch_size: BatchSize = 32
    tau: Tau = 1.0
    train_freq: TrainFreq = 4
    target_update_interval: Count = Field(10_000, description="Steps between updates of the target network.")
    exploration_fraction: ExplorationFraction = 0.1
    exploration_initial_eps: Fraction = Field(1.0, description="The first chance of a random action.")
    exploration_final_eps: FinalEpsilon = 0.05

    action_spaces = ("Discrete",)

    def continued(self) -> Self:
        return super().continued().model_copy(update={"exploration_initial_eps": self.exploration_final_eps})


class DQN(_QLearningSettings):
    """Deep Q-learning, from SB3."""

    name: Literal["dqn"] = "dqn"
    learning_rate: LearningRate = 1e-4
    max_grad_norm: MaxGradNorm = 10.0
    policy_kwargs: QNetwork = Field(default_factory=QNetwork, description=library.POLICY_KWARGS)

    learner = f"{LEARNERS}:DQNLearner"
    clonable = True
    accelerates = ACCELERATED


class QRDQN(_QLearningSettings):
    """Quantile regression DQN, from sb3-contrib."""

    name: Literal["qrdqn"] = "qrdqn"
    learning_rate: LearningRate = 5e-5
    exploration_fraction: ExplorationFraction = 0.005
    exploration_final_eps: FinalEpsilon = 0.01
    max_grad_norm: Positive | None = Field(None, description="Gradients are scaled down to this norm, if given.")
    policy_kwargs: QuantileNetwork = Field(default_factory=QuantileNetwork, description=library.POLICY_KWARGS)

    learner = f"{LEARNERS}:QRDQNLearner"
    accelerates = ACCELERATED
