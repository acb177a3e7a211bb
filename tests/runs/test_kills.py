import json
import subprocess
import sys
from pathlib import Path

import pytest

from support import commands
from support.commands import assert_same_run, recipe

FADING = {"linear": [1e-3, 1e-4]}
SMALL = {"policy_kwargs": {"net_arch": [32]}}
CASES = {
    "ppo": ({"id": "Hopper-v5", "n_envs": 2}, {"n_steps": 32, "n_epochs": 2}, 8000),
    "sac": (
        {"id": "Pendulum-v1"},
        {"buffer_size": 500, "batch_size": 32, "train_freq": 4, "action_noise": "ornstein_uhlenbeck"},
        3000,
    ),
    "dqn": (
        {"id": "CartPole-v1", "n_envs": 2},
        {"buffer_size": 2000, "target_update_interval": 300, "exploration_fraction": 0.8},
        12_000,
    ),
    "trpo": ({"id": "HalfCheetah-v5", "n_envs": 2}, {"n_steps": 64, "n_critic_updates": 2}, 8000),
}


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[] if x in ("ppo", "sac") else pytest.mark.slow) for x in CASES]
)
def test_twenty_kills_change_nothing(name, seed):
    environment, algorithm, steps = CASES[name]
    recipe(
        environment=environment | {"normalize": True},
        algorithm={"name": name, "learning_rate": FADING} | SMALL | algorithm,
        steps=steps,
        seed=seed,
        checkpoint_every=steps // 60,
        evaluation={"episodes": 1, "every": steps // 8, "max_episode_steps": 100},
    )
    killer = Path(commands.__file__).with_name("killer.py")
    done = subprocess.run([sys.executable, killer, str(steps), "20", f"{name}{seed}"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    checkpoints = json.loads(done.stdout)
    print(f"{name}: resumed from {checkpoints}")
    assert len(checkpoints) == 20 and len(set(checkpoints)) >= 8
    assert_same_run("whole", "killed")
    assert json.loads(Path("killed/manifest.json").read_text())["exact"]
    assert not list(Path("killed").rglob(".partial-*"))
