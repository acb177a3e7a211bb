"""Small demonstrations, and settings with which each algorithm and reward trains in a moment."""

import numpy as np

SMALL = {"policy_kwargs": {"net_arch": [8]}}
ON_POLICY = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, **SMALL}
OFF_POLICY = {"learning_starts": 16, "batch_size": 8, "buffer_size": 40, "train_freq": 2, **SMALL}
QUICK = {
    "a2c": SMALL,
    "ars": {"n_delta": 2, "n_eval_episodes": 2, "zero_policy": False, "delta_std": {"linear": [0.1, 0.01]}, **SMALL},
    "cem": {"population": 4, "elite_share": 0.5, **SMALL},
    "cma_es": {"population": 4, **SMALL},
    "crossq": OFF_POLICY,
    "ddpg": OFF_POLICY | {"action_noise": "ornstein_uhlenbeck"},
    "dqn": OFF_POLICY | {"target_update_interval": 6, "exploration_fraction": 0.9},
    "maskable_ppo": ON_POLICY,
    "ppo": ON_POLICY | {"ent_coef": {"cosine": [0.1, 0]}, "clip_range": {"linear": [0.3, 0.1]}},
    "qrdqn": OFF_POLICY | {"policy_kwargs": {"net_arch": [8], "n_quantiles": 4}},
    "recurrent_ppo": ON_POLICY | {"policy_kwargs": {"net_arch": [8], "lstm_hidden_size": 4, "n_lstm_layers": 2}},
    "reinforce": {"n_steps": 8, "batch_size": 8, "n_critic_updates": 1, **SMALL},
    "reps": {"n_steps": 8, "max_iterations": 3, **SMALL},
    "rwr": {"n_steps": 8, "max_iterations": 3, "batch_size": 8, "n_critic_updates": 1, **SMALL},
    "sac": OFF_POLICY,
    "td3": OFF_POLICY | {"action_noise": "normal"},
    "tnpg": {"n_steps": 8, "batch_size": 8, "n_critic_updates": 1, "cg_max_steps": 3, **SMALL},
    "tqc": OFF_POLICY,
    "trpo": {"n_steps": 8, "batch_size": 8, "n_critic_updates": 1, "cg_max_steps": 3, **SMALL},
}
_FITTED = {"net_arch": [8], "every": 16, "updates": 2, "batch_size": 4}
QUICK_REWARDS = {
    "airl": _FITTED,
    "apprenticeship": {"features": ["sum(obs)"], "rounds": 2, "episodes": 1},
    "environment": {},
    "expression": {"expression": "sum(action) + terminated"},
    "gail": _FITTED,
    "gcl": _FITTED | {"policies": 2},
    "max_entropy": {"features": ["sum(obs)"], "iterations": 2},
    "preferences": _FITTED | {"fragment": 3, "comparisons": 20},
    "saved": {"from": "earlier"},
}
QUICK_BONUSES = {
    "expression": {"expression": "sum(action)"},
    "potential": {"expression": "sum(obs)"},
    "vime": {"every": 16, "net_arch": [4], "batch_size": 4, "updates": 2, "eta": 0.1},
}
FROM_DEMONSTRATIONS = ("airl", "apprenticeship", "gail", "gcl", "max_entropy")
# They need tasks of their own, and are tested with their plugins.
TABULAR = ("e3", "monte_carlo", "policy_iteration", "q_learning", "sarsa", "td_lambda", "value_iteration")
PLANNERS = (*TABULAR, "dmp", "hierarchical", "ilqr", "lqr", "scripted", "trajectory_learning")
VISUOMOTOR = ("gps", "linear_gaussian", "one_shot", "pose_regression", "spatial_autoencoder")


def quick(name):
    return {"name": name} | QUICK[name]


def paid_by(name, **more):
    """The recipe's keys for a reward, with the demonstrations that it needs."""
    shown = {"demonstrations": "shown.npz"} if name in FROM_DEMONSTRATIONS else {}
    return {"reward": {"name": name} | QUICK_REWARDS[name] | more} | shown


def demonstrate(env, choose=None, episodes=6, limit=9, file="shown.npz"):
    """Writes episodes as `rlcli record` would. By default, the scripted teacher acts at random."""
    env.action_space.seed(0)
    rows = []
    for seed in range(episodes):
        observation, _ = env.reset(seed=seed)
        for step in range(limit):
            before = np.copy(observation) if isinstance(observation, np.ndarray) else observation
            action = choose(observation) if choose else env.action_space.sample()
            observation, reward, terminated, _, _ = env.step(action)
            row = {"actions": action, "rewards": reward, "terminations": terminated, "truncations": step == limit - 1}
            for name, seen in (("observations", before), ("next_observations", observation)):
                row |= {f"{name}/{k}": v for k, v in seen.items()} if isinstance(seen, dict) else {name: np.copy(seen)}
            rows.append(row)
            if terminated:
                break
    arrays = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    np.savez(file, **arrays)
    return arrays
