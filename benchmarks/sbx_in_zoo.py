"""RL Zoo's training script with SBX's algorithms. It runs in the peers' environment."""

from types import SimpleNamespace

import flax.linen
import rl_zoo3.exp_manager
import sbx
from rl_zoo3.train import train

rl_zoo3.ALGOS.update({name.lower(): getattr(sbx, name) for name in ("PPO", "DQN", "SAC", "TD3", "TQC")})
# RL Zoo evaluates `policy_kwargs` with this name in scope.
rl_zoo3.exp_manager.nn = SimpleNamespace(ReLU=flax.linen.relu)
train()
