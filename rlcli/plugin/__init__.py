"""The public names for declaring an algorithm, a reward or a bonus. Importing them does not import torch."""

from rlcli.algorithms.library import BatchSize, Gamma, LearningRate
from rlcli.algorithms.networks import Layers
from rlcli.algorithms.on_policy import A2C, PPO, OnPolicySettings
from rlcli.algorithms.settings import AlgorithmSettings
from rlcli.demonstrations.episodes import Demonstrations
from rlcli.environments.facts import TaskFacts
from rlcli.errors import RunError, SettingError
from rlcli.recipe.fields import Count, Fraction, NonNegative, Positive, Real, Settings
from rlcli.recipe.schedules import Scheduled, value_at
from rlcli.registry import register_algorithm, register_bonus, register_reward
from rlcli.rewards.learned import LearnedReward, MaximumEntropyReward
from rlcli.rewards.settings import BonusSettings, Every, RewardSettings, update_period

__all__ = [
    "A2C",
    "PPO",
    "AlgorithmSettings",
    "BatchSize",
    "BonusSettings",
    "Count",
    "Demonstrations",
    "Every",
    "Fraction",
    "Gamma",
    "Layers",
    "LearnedReward",
    "LearningRate",
    "MaximumEntropyReward",
    "NonNegative",
    "OnPolicySettings",
    "Positive",
    "Real",
    "RewardSettings",
    "RunError",
    "Scheduled",
    "SettingError",
    "Settings",
    "TaskFacts",
    "register_algorithm",
    "register_bonus",
    "register_reward",
    "update_period",
    "value_at",
]
