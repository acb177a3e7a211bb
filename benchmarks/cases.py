"""The training jobs that are timed. Their hyperparameters are RL Zoo's (Raffin, 2020), with fewer steps."""

from dataclasses import dataclass, field
from typing import Any

# RL Zoo's defaults. rlcli also evaluates once more, at the end.
EVALUATION = {"every": 25_000, "episodes": 5}


@dataclass(frozen=True)
class Case:
    algorithm: str
    environment: str
    steps: int
    settings: dict[str, Any]
    network: dict[str, Any] = field(default_factory=dict)
    n_envs: int = 1
    normalize: bool = False

    def recipe(self) -> dict[str, Any]:
        return {
            "environment": {"id": self.environment, "n_envs": self.n_envs, "normalize": self.normalize},
            "algorithm": {"name": self.algorithm, **self.settings, "policy_kwargs": self.network},
            "steps": self.steps,
            "evaluation": EVALUATION,
        }

    def zoo_entry(self) -> dict[str, Any]:
        settings = {k: f"lin_{v['linear'][0]}" if isinstance(v, dict) else v for k, v in self.settings.items()}
        network = repr(self.network).replace("'relu'", "nn.ReLU")
        shape = {"n_timesteps": self.steps, "n_envs": self.n_envs, "normalize": self.normalize}
        return {self.environment: {"policy": "MlpPolicy", "policy_kwargs": network, **shape, **settings}}


CASES = [
    Case(
        "ppo",
        "CartPole-v1",
        60_000,
        {
            "n_steps": 32,
            "batch_size": 256,
            "gae_lambda": 0.8,
            "gamma": 0.98,
            "n_epochs": 20,
            "learning_rate": {"linear": [0.001, 0]},
            "clip_range": {"linear": [0.2, 0]},
        },
        n_envs=8,
    ),
    Case(
        "ppo",
        "Hopper-v5",
        20_000,
        {
            "n_steps": 512,
            "batch_size": 32,
            "gamma": 0.999,
            "learning_rate": 0.000098,
            "ent_coef": 0.0023,
            "n_epochs": 5,
            "gae_lambda": 0.99,
            "max_grad_norm": 0.7,
            "vf_coef": 0.84,
        },
        {"log_std_init": -2, "ortho_init": False, "activation_fn": "relu", "net_arch": [256, 256]},
        normalize=True,
    ),
    Case(
        "trpo",
        "HalfCheetah-v5",
        50_000,
        {"n_steps": 1024, "batch_size": 128, "cg_max_steps": 25, "n_critic_updates": 20},
        n_envs=2,
        normalize=True,
    ),
    Case(
        "dqn",
        "CartPole-v1",
        20_000,
        {
            "learning_rate": 0.0023,
            "batch_size": 64,
            "buffer_size": 100_000,
            "learning_starts": 1000,
            "target_update_interval": 10,
            "train_freq": 256,
            "gradient_steps": 128,
            "exploration_fraction": 0.16,
            "exploration_final_eps": 0.04,
        },
        {"net_arch": [256, 256]},
    ),
    Case("sac", "Pendulum-v1", 2_500, {"learning_rate": 0.001}),
]
