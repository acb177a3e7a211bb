"""The public names for an algorithm's training code."""

from rlcli.algorithms.fast.rollouts import FastRollouts
from rlcli.algorithms.learner import Actor, Blueprint, Learner, Ring, Setup
from rlcli.algorithms.sb3.base import SB3Learner
from rlcli.engine.choice import Engine
from rlcli.engine.collector import Rollout, collect, transitions
from rlcli.engine.optimizer import Optimizer

__all__ = [
    "Actor",
    "Blueprint",
    "Engine",
    "FastRollouts",
    "Learner",
    "Optimizer",
    "Ring",
    "Rollout",
    "SB3Learner",
    "Setup",
    "collect",
    "transitions",
]
