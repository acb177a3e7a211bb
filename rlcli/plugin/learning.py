"""The public names for the training code of an algorithm, a reward or a bonus."""

from rlcli.algorithms.densities import bounded_normal
from rlcli.algorithms.fast.model import within_bounds
from rlcli.algorithms.fast.rollouts import FastRollouts
from rlcli.algorithms.learner import Actor, Blueprint, Learner, Resizing, Ring, Setup, TableActor, Term, point_finder
from rlcli.algorithms.sb3.actors import SB3Actor
from rlcli.algorithms.sb3.base import SB3Learner
from rlcli.demonstrations.fragments import Drawn, Fragments
from rlcli.demonstrations.transitions import Demonstrated, Transitions, in_blocks
from rlcli.engine.choice import Engine
from rlcli.engine.collector import Rollout, collect, transitions
from rlcli.engine.optimizer import Optimizer, adam
from rlcli.environments.normalization import as_policy_input
from rlcli.imitation_library import imitation
from rlcli.rewards.fitting import FittedReward
from rlcli.rewards.model import Memory, RewardModel, RewardSetup, Verdict, Visits
from rlcli.rewards.networks import Encoder, RewardBlueprint, RewardNetwork, Standardizer

__all__ = [
    "Actor",
    "Blueprint",
    "Demonstrated",
    "Drawn",
    "Encoder",
    "Engine",
    "FastRollouts",
    "FittedReward",
    "Fragments",
    "Learner",
    "Memory",
    "Optimizer",
    "Resizing",
    "RewardBlueprint",
    "RewardModel",
    "RewardNetwork",
    "RewardSetup",
    "Ring",
    "Rollout",
    "SB3Actor",
    "SB3Learner",
    "Setup",
    "Standardizer",
    "TableActor",
    "Term",
    "Transitions",
    "Verdict",
    "Visits",
    "adam",
    "as_policy_input",
    "bounded_normal",
    "collect",
    "imitation",
    "in_blocks",
    "point_finder",
    "transitions",
    "within_bounds",
]
