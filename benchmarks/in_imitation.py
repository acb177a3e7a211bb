"""Trains a recipe's BC or GAIL with imitation's own trainer: python in_imitation.py RECIPE.json"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.policies import ActorCriticPolicy

from rlcli.imitation_library import imitation


def train(recipe: dict[str, Any]) -> None:
    env = make_vec_env(recipe["environment"]["id"], recipe["environment"]["n_envs"], seed=0)
    spaces, settings = (env.observation_space, env.action_space), recipe["algorithm"]
    with np.load(recipe["demonstrations"]) as file:
        arrays = {"obs": "observations", "acts": "actions", "next_obs": "next_observations", "dones": "terminations"}
        steps = {key: file[name] for key, name in arrays.items()}
    shown = imitation("data.types").Transitions(infos=np.full(len(steps["acts"]), {}), **steps)
    common = {"demonstrations": shown, "custom_logger": imitation("util.logger").configure("logs", [])}
    if settings.pop("name") == "bc":
        trainer = imitation("algorithms.bc").BC(
            observation_space=spaces[0],
            action_space=spaces[1],
            policy=ActorCriticPolicy(*spaces, lambda _: 0.0),
            batch_size=settings["batch_size"],
            optimizer_kwargs={"lr": settings["learning_rate"]},
            rng=np.random.default_rng(0),
            **common,
        )
        trainer.train(n_epochs=settings["n_epochs"], progress_bar=False)
        return
    reward, norm = recipe["reward"], imitation("util.networks").RunningNorm
    network = imitation("rewards.reward_nets").BasicRewardNet
    imitation("algorithms.adversarial.gail").GAIL(
        venv=env,
        gen_algo=PPO("MlpPolicy", env, seed=0, **settings),
        reward_net=network(*spaces, hid_sizes=reward["net_arch"], normalize_input_layer=norm),
        demo_batch_size=reward["batch_size"],
        n_disc_updates_per_round=reward["updates"],
        allow_variable_horizon=True,
        **common,
    ).train(recipe["steps"])


if __name__ == "__main__":
    train(json.loads(Path(sys.argv[1]).read_text()))
