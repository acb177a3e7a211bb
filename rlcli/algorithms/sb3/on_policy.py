"""Learners for the on-policy algorithms."""

from typing import Any

import sb3_contrib
import stable_baselines3 as sb3
from gymnasium import spaces
from sb3_contrib.common.recurrent.type_aliases import RNNStates

from rlcli.algorithms.fast.policy_gradient import FastA2C, FastPPO
from rlcli.algorithms.fast.recurrent import WholeSequences
from rlcli.algorithms.learner import Setup
from rlcli.algorithms.sb3.actors import MaskedActor, RecurrentActor
from rlcli.algorithms.sb3.base import SB3Learner


class A2CLearner(SB3Learner):
    algorithm = sb3.A2C
    fast_overrides = FastA2C


class PPOLearner(SB3Learner):
    algorithm = sb3.PPO
    fast_overrides = FastPPO


class MaskablePPOLearner(SB3Learner):
    algorithm = sb3_contrib.MaskablePPO
    actor_class = MaskedActor
    fast_overrides = FastPPO


class RecurrentPPOLearner(SB3Learner):
    algorithm = sb3_contrib.RecurrentPPO
    actor_class = RecurrentActor
    fast_overrides = WholeSequences

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        if isinstance(space := self.model.action_space, spaces.MultiBinary):
            # The recurrent buffer hands actions back in its space's dtype, and a Bernoulli scores only floats.
            self.model.rollout_buffer.action_space = spaces.Box(0, 1, space.shape)

    def state(self) -> dict[str, Any]:
        return super().state() | {"lstm": tuple(self.model._last_lstm_states)}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        on_device = [tuple(tensor.to(self.model.device) for tensor in pair) for pair in state["lstm"]]
        self.model._last_lstm_states = RNNStates(*on_device)
