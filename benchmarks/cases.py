"""The training jobs that are timed. The hyperparameters are RL Zoo's (Raffin, 2020); those for v4 tasks run on v5."""

import random
from dataclasses import dataclass, field, replace
from typing import Any

# RL Zoo's defaults. rlcli also evaluates once more, at the end.
EVALUATION = {"every": 25_000, "episodes": 5}
_IN_SBX = {"ppo", "dqn", "sac", "td3", "tqc"}
_ZOO_NAMES = {"recurrent_ppo": "ppo_lstm"}


@dataclass(frozen=True)
class Case:
    algorithm: str
    environment: str
    # About three minutes of RL Zoo on two cores.
    steps: int
    settings: dict[str, Any] = field(default_factory=dict)
    network: dict[str, Any] = field(default_factory=dict)
    n_envs: int = 1
    normalize: bool = False

    @property
    def name(self) -> str:
        return f"{self.algorithm}-{self.environment.partition('-')[0].lower()}"

    @property
    def title(self) -> str:
        layers = "x".join(map(str, self.network.get("net_arch", ())))
        return ", ".join(filter(None, (self.algorithm, self.environment, layers, f"{self.steps:,} steps")))

    @property
    def zoo_algorithm(self) -> str:
        return _ZOO_NAMES.get(self.algorithm, self.algorithm)

    @property
    def in_sbx(self) -> bool:
        return self.algorithm in _IN_SBX

    def scaled(self, share: float) -> "Case":
        warm_up = self.settings.get("learning_starts", 0)
        return replace(self, steps=warm_up + round((self.steps - warm_up) * share))

    def recipe(self) -> dict[str, Any]:
        return {
            "environment": {"id": self.environment, "n_envs": self.n_envs, "normalize": self.normalize},
            "algorithm": {"name": self.algorithm, **self.settings, "policy_kwargs": self.network},
            "steps": self.steps,
            "evaluation": EVALUATION,
        }

    def zoo_entry(self) -> dict[str, Any]:
        settings = {"policy": "MlpPolicy"} | self.settings
        if noise := self.settings.get("action_noise"):
            del settings["action_noise"]
            settings |= {"noise_type": noise["name"], "noise_std": noise["sigma"]}
        settings = {k: f"lin_{v['linear'][0]}" if isinstance(v, dict) else v for k, v in settings.items()}
        network = repr(self.network).replace("'relu'", "nn.ReLU")
        shape = {"n_timesteps": self.steps, "n_envs": self.n_envs, "normalize": self.normalize}
        return {self.environment: {"policy_kwargs": network, **shape, **settings}}


def _ppo(steps: int, batch: int, epochs: int, gamma: float, gae_lambda: float) -> dict[str, Any]:
    return {"n_steps": steps, "batch_size": batch, "n_epochs": epochs, "gamma": gamma, "gae_lambda": gae_lambda}


def _weights(rate: float, entropy: float, value: float, max_grad_norm: float) -> dict[str, Any]:
    return {"learning_rate": rate, "ent_coef": entropy, "vf_coef": value, "max_grad_norm": max_grad_norm}


_WIDE = {"log_std_init": -2, "ortho_init": False, "activation_fn": "relu", "net_arch": [256, 256]}
_FADING = {"learning_rate": {"linear": [1e-3, 0]}, "clip_range": {"linear": [0.2, 0]}}
_CARTPOLE_PPO = _ppo(32, 256, 20, 0.98, 0.8) | _FADING
_PENDULUM_PPO = _ppo(1024, 64, 10, 0.9, 0.95) | {"learning_rate": 1e-3, "use_sde": True, "sde_sample_freq": 4}
_HOPPER_PPO = _ppo(512, 32, 5, 0.999, 0.99) | _weights(9.80828e-5, 0.00229519, 0.835671, 0.7)
_CHEETAH_PPO = _ppo(512, 64, 20, 0.98, 0.92) | _weights(2.0633e-5, 0.000401762, 0.58096, 0.8) | {"clip_range": 0.1}
_WALKER_PPO = _ppo(512, 32, 20, 0.99, 0.95) | _weights(5.05041e-5, 0.000585045, 0.871923, 1) | {"clip_range": 0.1}
_CARTPOLE_TRPO = {"n_steps": 512, "batch_size": 512, "cg_damping": 1e-3, "gae_lambda": 0.98, "n_critic_updates": 20}
_CHEETAH_TRPO = {"n_steps": 1024, "batch_size": 128, "cg_max_steps": 25, "n_critic_updates": 20, "target_kl": 0.04}
_CARTPOLE_DQN = {
    "learning_rate": 0.0023,
    "batch_size": 64,
    "buffer_size": 100_000,
    "learning_starts": 1000,
    "target_update_interval": 10,
    "train_freq": 256,
    "gradient_steps": 128,
    "exploration_fraction": 0.16,
    "exploration_final_eps": 0.04,
}
_CHEETAH_TD3 = {"learning_starts": 10_000, "action_noise": {"name": "normal", "sigma": 0.1}, "learning_rate": 1e-3}
_PENDULUM_TD3 = _CHEETAH_TD3 | {"gamma": 0.98, "buffer_size": 200_000}

CASES = [
    Case("ppo", "CartPole-v1", 1_000_000, _CARTPOLE_PPO, n_envs=8),
    Case("ppo", "Pendulum-v1", 660_000, _PENDULUM_PPO, n_envs=4),
    Case("ppo", "Hopper-v5", 240_000, _HOPPER_PPO, _WIDE, normalize=True),
    Case("ppo", "HalfCheetah-v5", 200_000, _CHEETAH_PPO, _WIDE, normalize=True),
    Case("trpo", "CartPole-v1", 950_000, _CARTPOLE_TRPO, n_envs=2),
    Case("trpo", "HalfCheetah-v5", 520_000, _CHEETAH_TRPO, n_envs=2, normalize=True),
    Case("a2c", "CartPole-v1", 1_900_000, n_envs=8),
    Case("a2c", "HalfCheetah-v5", 230_000, normalize=True),
    Case("dqn", "CartPole-v1", 310_000, _CARTPOLE_DQN, {"net_arch": [256, 256]}),
    Case("sac", "Pendulum-v1", 25_000, {"learning_rate": 1e-3}),
    Case("sac", "HalfCheetah-v5", 31_000, {"learning_starts": 10_000}),
    Case("td3", "Pendulum-v1", 32_000, _PENDULUM_TD3, {"net_arch": [400, 300]}),
    Case("td3", "HalfCheetah-v5", 34_000, _CHEETAH_TD3, {"net_arch": [400, 300]}),
    Case("tqc", "Pendulum-v1", 11_500, {"learning_rate": 1e-3}),
    Case("tqc", "HalfCheetah-v5", 22_000, {"learning_starts": 10_000}),
]

_LSTM = {"ortho_init": False, "activation_fn": "relu", "lstm_hidden_size": 64, "net_arch": [64]}
# The other algorithms, which need only be no slower than RL Zoo, and the job that `walker-ppo` is held against.
OTHERS = [
    Case("ppo", "Walker2d-v5", 90_000, _WALKER_PPO, normalize=True),
    Case("ddpg", "Pendulum-v1", 26_000, _PENDULUM_TD3, {"net_arch": [400, 300]}),
    Case("qrdqn", "CartPole-v1", 150_000, _CARTPOLE_DQN, {"net_arch": [256, 256], "n_quantiles": 10}),
    Case("crossq", "Pendulum-v1", 12_000, {"policy_delay": 2}, {"net_arch": [256, 256]}),
    Case("ars", "CartPole-v1", 1_500_000, {"policy": "LinearPolicy", "n_delta": 2}),
    Case(
        "recurrent_ppo", "CartPole-v1", 120_000, _CARTPOLE_PPO | {"policy": "MlpLstmPolicy"}, _LSTM, 8, normalize=True
    ),
]

# Nothing is tuned on these.
_DISCRETE_TASKS = ["Acrobot-v1", "MountainCar-v0"]
_BOX_TASKS = [
    "MountainCarContinuous-v0",
    "InvertedDoublePendulum-v5",
    "Reacher-v5",
    "Pusher-v5",
    "Swimmer-v5",
    "Ant-v5",
]
_LAYERS = [[32, 32], [128, 128], [96, 96, 96], [192, 96], [320, 320]]


def held_out(seed: int) -> list[Case]:
    """Three of the jobs, each moved to another task and network."""
    draw = random.Random(seed)
    return [
        replace(
            case,
            environment=draw.choice(_DISCRETE_TASKS if case.environment == "CartPole-v1" else _BOX_TASKS),
            network=case.network | {"net_arch": draw.choice(_LAYERS)},
        )
        for case in draw.sample(CASES, 3)
    ]
