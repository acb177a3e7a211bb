"""Training on a GPU. Without one, all of this is skipped."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from support.commands import assert_same_run, recipe, rlcli, rlcli_json, toy, toy_fault, train
from support.exports import Recording
from support.teaching import QUICK, QUICK_BONUSES, SMALL, demonstrate, paid_by, quick
from support.toys import Toy

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def manifest(run):
    return json.loads(Path(run, "manifest.json").read_text())


def environment(observations="box", actions="box"):
    return toy(kwargs={"observations": observations, "actions": actions}, n_envs=2, normalize=True, max_episode_steps=9)


def stop_midway(**keys):
    with toy_fault("SIGTERM", at=57):
        rlcli("train", recipe(**{"device": "cuda", "steps": 192, "log_every": 16} | keys), "--out", "run", status=143)
    assert manifest("run")["device"] == "cuda"


def assert_resumes_exactly(**keys):
    stop_midway(**keys)
    assert rlcli_json("train", "--resume", "run")["exact"]
    rlcli("train", "recipe.yaml", "--out", "whole")
    assert_same_run("whole", "run")


@pytest.mark.parametrize("name", QUICK)
def test_each_algorithm_resumes_exactly(name):
    actions = "discrete" if name in ("dqn", "qrdqn", "maskable_ppo") else "box"
    assert_resumes_exactly(environment=environment(actions=actions), algorithm=quick(name))


@pytest.mark.parametrize(
    ("name", "reward"),
    [
        ("cem", "airl"),
        ("cem", "gcl"),
        ("cma_es", "airl"),
        ("cma_es", "gcl"),
        ("trpo", "gcl"),
        ("sac", "airl"),
        ("sac", "gail"),
        ("ppo", "preferences"),
        ("ppo", "expression"),
    ],
)
def test_learned_rewards_resume_exactly(name, reward):
    demonstrate(Toy())
    keys = paid_by(reward)
    # A search refuses shaping.
    bonuses = ["vime"] if name in ("cem", "cma_es") else QUICK_BONUSES
    keys["reward"]["bonuses"] = [{"name": bonus} | QUICK_BONUSES[bonus] for bonus in bonuses]
    assert_resumes_exactly(environment=environment(), algorithm=quick(name), **keys)


@pytest.mark.parametrize("reward", ["gail", "apprenticeship"])
def test_a_saved_reward_pays_another_run(reward):
    demonstrate(Toy())
    train("earlier", environment=environment(), algorithm=quick("ppo"), device="cuda", **paid_by(reward))
    assert_resumes_exactly(environment=environment(), algorithm=quick("ppo"), **paid_by("saved"))


def test_apprenticeship_resumes_exactly():
    demonstrate(Toy())
    assert_resumes_exactly(environment=environment(), algorithm=quick("ppo"), **paid_by("apprenticeship"))


@pytest.mark.parametrize("name", ["trpo", "reinforce", "rwr", "reps", "cem"])
def test_the_plugins_recurrent_policy_resumes_exactly(name):
    algorithm = quick(name) | {"policy_kwargs": {"net_arch": [8], "lstm_hidden_size": 4}}
    assert_resumes_exactly(environment=environment(), algorithm=algorithm)


@pytest.mark.parametrize(
    ("algorithm", "steps"), [({"name": "bc", "n_epochs": 2}, None), ("sqil", 192), ("a3c", 192), ("random", 16)]
)
def test_the_other_learners_train(algorithm, steps):
    demonstrate(Toy())
    shown = None if algorithm in ("a3c", "random") else "shown.npz"
    train(environment=environment(), algorithm=algorithm, steps=steps, demonstrations=shown, device="cuda")
    assert manifest("run")["device"] == "cuda"
    rlcli("eval", "run")


def test_dagger_acts_with_a_squashed_student():
    train("expert", environment=environment(), steps=32)
    algorithm = {"name": "dagger", "student": "sac", "n_steps": 8, "n_batches": 3, **SMALL}
    shown = {"expert": "expert", "episodes": 2}
    assert_resumes_exactly(environment=environment(), algorithm=algorithm, demonstrations=shown)


def test_auto_takes_the_gpu_for_images_and_not_for_a_small_network():
    assert_resumes_exactly(environment=environment("image"), algorithm=quick("ppo"), device="auto")
    Recording("run").check_onnx()
    train("small")
    assert manifest("small")["device"] == "cpu"


def test_a_run_goes_on_where_there_is_no_gpu():
    stop_midway(environment=environment(), algorithm=quick("sac"))
    command = [sys.executable, "-m", "rlcli", "train", "--resume", "run", "--json"]
    without = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    result = json.loads(subprocess.run(command, env=without, stdout=subprocess.PIPE, check=True).stdout)
    assert (result["steps"], result["exact"], manifest("run")["device"]) == (192, False, "cpu")


@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_the_callers_settings_and_generator_are_left_as_they_were(device):
    # In a new process, where CUDA has not started yet.
    program = """
import torch, rlcli
torch.manual_seed(7)
torch.backends.cudnn.benchmark = True
torch.use_deterministic_algorithms(True, warn_only=True)
rlcli.train("recipe.yaml", out="run")
found = (
    torch.cuda.initial_seed(),
    torch.backends.cudnn.benchmark,
    torch.backends.cudnn.deterministic,
    torch.is_deterministic_algorithms_warn_only_enabled(),
)
assert found == (7, True, False, True), found
"""
    recipe(device=device)
    subprocess.run([sys.executable, "-c", program], check=True)
