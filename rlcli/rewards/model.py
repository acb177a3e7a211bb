"""The protocol between a reward or a bonus and the run that it pays."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rlcli.algorithms.learner import Term
from rlcli.demonstrations.transitions import Demonstrated, Transitions
from rlcli.engine.choice import Engine
from rlcli.environments.facts import TaskFacts
from rlcli.rewards.networks import RewardBlueprint, RewardNetwork
from rlcli.rewards.policy_view import PolicyView


@dataclass(frozen=True)
class RewardSetup:
    """What a reward model is given for one stage."""

    blueprint: RewardBlueprint
    engine: Engine
    steps: int
    # Its number in the run. A stage that carries on from the one before is given that one's state.
    stage: int
    # For settings that declare `needs_density`.
    policy: PolicyView
    # For settings that say that they use them.
    demonstrations: Demonstrated | None
    task: TaskFacts
    # The first copy's bare environment, from which to read what it offers.
    bare: Any
    # What the compiler read for it: the network of a `saved` reward, or labelled pairs.
    given: Any = None


# From a discount and a number of episodes: a policy's steps, weighted as `Demonstrated.discounted` weights a teacher's.
Visits = Callable[[float, int], tuple[Transitions, np.ndarray]]


class Verdict(NamedTuple):
    """On the policies of all rounds so far."""

    # The chance of each that it plays an episode.
    shares: np.ndarray
    # The one that a later stage starts from.
    closest: int
    finished: bool


class RewardModel(ABC):
    """The global generators of Python, NumPy and torch are seeded, saved and restored for it."""

    # It is saved with each policy, and `eval`, `saved` and `export` use it.
    network: RewardNetwork | None = None

    def __init__(self, setup: RewardSetup) -> None:
        self.setup, self.settings = setup, setup.blueprint.settings
        # The latest figures for metrics.csv.
        self.figures: dict[str, float] = {}

    @classmethod
    def build_network(cls, blueprint: RewardBlueprint) -> RewardNetwork:
        """An untrained network, into which a checkpoint's weights are loaded."""
        raise NotImplementedError

    @abstractmethod
    def score(self, steps: Transitions) -> np.ndarray:
        """One number for each row: those of the step just taken, or a sample from a replay buffer."""

    def update(self, recent: Transitions) -> None:  # noqa: B027
        """For settings that declare `learns` and have `every`: called with the steps since the last call."""

    def terms(self) -> list[Term]:
        """For settings that declare `has_formula`: what `score` now computes."""
        raise NotImplementedError

    def judge(self, visits: Visits) -> Verdict:
        """For settings with a `round_count`: called with each round's policy. It sets the next round's reward."""
        raise NotImplementedError

    def state(self) -> dict[str, Any]:
        """All that resuming needs beside the network's weights."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:  # noqa: B027
        """Undoes `state`."""


class Memory:
    """The latest transitions."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.steps: Any = None

    def add(self, recent: Transitions) -> Transitions:
        """Gives all that it now holds, which is never less than `recent`."""
        if self.steps is not None and (room := self.capacity - len(recent)) > 0:
            recent = Transitions.join([self.steps.take(slice(-room, None)), recent])
        self.steps = recent
        return recent

    def state(self) -> dict[str, Any] | None:
        return None if self.steps is None else vars(self.steps)

    def restore(self, state: dict[str, Any] | None) -> None:
        self.steps = None if state is None else Transitions(**state)
