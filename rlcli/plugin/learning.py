"""The public names for an algorithm's training code."""

from rlcli.algorithms.learner import Actor, Blueprint, Learner, Ring, Setup
from rlcli.algorithms.sb3.base import SB3Learner

__all__ = ["Actor", "Blueprint", "Learner", "Ring", "SB3Learner", "Setup"]
