"""Describes a model's hyperparameters. As a script in the peers' environment, those that RL Zoo gives an entry."""

import argparse
import inspect
import json
import sys
from typing import Any

_NOT_HYPERPARAMETERS = {"self", "env", "verbose", "seed", "device", "tensorboard_log", "policy_kwargs", "policy"}
_NOT_HYPERPARAMETERS |= {"stats_window_size", "_init_setup_model", "rollout_buffer_class", "rollout_buffer_kwargs"}


def described(model: Any, steps: int) -> dict[str, str]:
    import sb3_contrib

    stock = next(kind for kind in type(model).__mro__ if kind.__module__.startswith(("stable_b", "sb3_")))
    # Our TRPO is its own class, and keeps its settings apart.
    own = dict(getattr(model, "settings", {}))
    names = inspect.signature(sb3_contrib.TRPO if own else stock).parameters.keys() - _NOT_HYPERPARAMETERS
    found = {name: getattr(model, name, own.get(name)) for name in names}
    for name, value in found.items():
        if callable(value) and not isinstance(value, type) and name != "action_noise":
            found[name] = [round(value(left), 12) for left in (1, 0.5, 0)]
        elif isinstance(value, float) and name in ("learning_rate", "clip_range", "delta_std"):
            found[name] = [round(value, 12)] * 3
        elif isinstance(value, int) and not isinstance(value, bool):
            found[name] = float(value)
    normalizer = model.get_vec_normalize_env()
    found |= {f"normalize.{name}": getattr(normalizer, name, None) for name in ("norm_obs", "norm_reward", "clip_obs")}
    found["normalize.gamma"] = normalizer and normalizer.norm_reward and normalizer.gamma
    optimizer = getattr(getattr(model.policy, "actor", model.policy), "optimizer", None)
    optimizer = getattr(optimizer, "stock", optimizer)
    found["optimizer"] = optimizer and (type(optimizer).__name__, optimizer.defaults["eps"])
    found["network"] = [(type(part).__name__, part.extra_repr()) for part in model.policy.modules()][1:]
    found["log_std"] = [
        x.mean().round(decimals=4).item() for n, x in model.policy.named_parameters() if n.endswith("log_std")
    ]
    return {name: str(value) for name, value in (found | {"n_envs": model.n_envs, "steps": steps}).items()}


if __name__ == "__main__":
    import rl_zoo3.import_envs  # noqa: F401
    from rl_zoo3.exp_manager import ExperimentManager

    manager = ExperimentManager(argparse.Namespace(), sys.argv[1], sys.argv[2], "logs", eval_freq=-1, verbose=0)
    print(json.dumps(described(manager.setup_experiment()[0], manager.n_timesteps)))
