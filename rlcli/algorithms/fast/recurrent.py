"""Runs RecurrentPPO's LSTMs over whole sequences."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from rlcli.algorithms.fast.model import OnEngine


def _in_one_call(process: Any, features: Tensor, states: Any, episode_starts: Tensor, lstm: torch.nn.LSTM) -> Any:
    # sb3-contrib goes step by step if any episode starts. Its buffer cuts sequences there, so only a first step can.
    kept = 1 - episode_starts.reshape(states[0].shape[1], -1)[:, :1]
    return process(features, (kept * states[0], kept * states[1]), torch.zeros_like(episode_starts), lstm)


class WholeSequences(OnEngine):
    def _setup_model(self) -> None:
        super()._setup_model()  # type: ignore[misc]
        self.policy._process_sequence = partial(_in_one_call, self.policy._process_sequence)
