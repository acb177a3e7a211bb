"""The public names for declaring an algorithm. Importing them does not import torch."""

from rlcli.algorithms.library import BatchSize, Gamma, LearningRate
from rlcli.algorithms.on_policy import A2C, PPO, OnPolicySettings
from rlcli.algorithms.settings import AlgorithmSettings
from rlcli.environments.facts import TaskFacts
from rlcli.errors import RunError, SettingError
from rlcli.recipe.fields import Count, Fraction, NonNegative, Positive, Real, Settings
from rlcli.recipe.schedules import Scheduled, value_at
from rlcli.registry import register_algorithm

__all__ = [
    "A2C",
    "PPO",
    "AlgorithmSettings",
    "BatchSize",
    "Count",
    "Fraction",
    "Gamma",
    "LearningRate",
    "NonNegative",
    "OnPolicySettings",
    "Positive",
    "Real",
    "RunError",
    "Scheduled",
    "SettingError",
    "Settings",
    "TaskFacts",
    "register_algorithm",
    "value_at",
]
