"""The public names for declaring an algorithm, a reward or a bonus. Importing them does not import torch."""

from rlcli.algorithms.extractors import ExtractorSettings, extractor_of, extractor_problems, is_installed
from rlcli.algorithms.imitating import ForStudent
from rlcli.algorithms.library import BatchSize, Gamma, LearningRate, LibrarySettings
from rlcli.algorithms.networks import ActorCriticNetwork, Layers
from rlcli.algorithms.offered import as_data, from_data
from rlcli.algorithms.on_policy import A2C, PPO, GaeLambda, OnPolicySettings
from rlcli.algorithms.settings import AlgorithmSettings
from rlcli.demonstrations.episodes import Demonstrations
from rlcli.environments.facts import TaskFacts
from rlcli.environments.formats import HIDDEN
from rlcli.errors import GaveUp, InputError, RunError, SettingError
from rlcli.machine import total_memory
from rlcli.recipe.expressions import Expression, names_in
from rlcli.recipe.fields import (
    Count,
    Fraction,
    Natural,
    NonNegative,
    Positive,
    PositiveFraction,
    Real,
    Settings,
    Width,
    unless_given,
)
from rlcli.recipe.schedules import Scheduled, value_at
from rlcli.registry import register_algorithm, register_bonus, register_reward
from rlcli.rewards import formulas
from rlcli.rewards.learned import LearnedReward, MaximumEntropyReward
from rlcli.rewards.settings import BonusSettings, Every, RewardSettings, update_period
from rlcli.tasks import walking
from rlcli.tasks.offers import Model, Script

__all__ = [
    "A2C",
    "HIDDEN",
    "PPO",
    "ActorCriticNetwork",
    "AlgorithmSettings",
    "BatchSize",
    "BonusSettings",
    "Count",
    "Demonstrations",
    "Every",
    "Expression",
    "ExtractorSettings",
    "ForStudent",
    "Fraction",
    "GaeLambda",
    "Gamma",
    "GaveUp",
    "InputError",
    "Layers",
    "LearnedReward",
    "LearningRate",
    "LibrarySettings",
    "MaximumEntropyReward",
    "Model",
    "Natural",
    "NonNegative",
    "OnPolicySettings",
    "Positive",
    "PositiveFraction",
    "Real",
    "RewardSettings",
    "RunError",
    "Scheduled",
    "Script",
    "SettingError",
    "Settings",
    "TaskFacts",
    "Width",
    "as_data",
    "extractor_of",
    "extractor_problems",
    "formulas",
    "from_data",
    "is_installed",
    "names_in",
    "register_algorithm",
    "register_bonus",
    "register_reward",
    "total_memory",
    "unless_given",
    "update_period",
    "value_at",
    "walking",
]
