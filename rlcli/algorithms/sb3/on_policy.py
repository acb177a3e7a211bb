"""Learners for the on-policy algorithms."""

from typing import Any

import sb3_contrib
import stable_baselines3 as sb3
from sb3_contrib.common.recurrent.type_aliases import RNNStates

from rlcli.algorithms.sb3.actors import MaskedActor, RecurrentActor
from rlcli.algorithms.sb3.base import SB3Learner


class A2CLearner(SB3Learner):
    algorithm = sb3.A2C


class PPOLearner(SB3Learner):
    algorithm = sb3.PPO


class MaskablePPOLearner(SB3Learner):
    algorithm = sb3_contrib.MaskablePPO
    actor_class = MaskedActor


class RecurrentPPOLearner(SB3Learner):
    algorithm = sb3_contrib.RecurrentPPO
    actor_class = RecurrentActor

    def state(self) -> dict[str, Any]:
        return super().state() | {"lstm": tuple(self.model._last_lstm_states)}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        on_device = [tuple(tensor.to(self.model.device) for tensor in pair) for pair in state["lstm"]]
        self.model._last_lstm_states = RNNStates(*on_device)
