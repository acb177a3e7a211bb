"""The docs' examples work, and their links lead somewhere."""

import os
import re
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from safetensors.torch import load

from support.commands import (
    QUICK_PPO,
    assert_same_run,
    policy_bytes,
    recipe,
    rlcli,
    rlcli_json,
    rows,
    toy,
    toy_fault,
    train,
)
from support.pages import FENCE, PAGES, blocks

# Every yaml block is a recipe, and test_doc_commands.py takes every sh block. These have tests of their own.
OTHER_BLOCKS = {
    ("README.md", "console"): 1,
    ("commands.md", "python"): 1,
    ("control.md", "python"): 1,
    ("demonstration-files.md", "text"): 4,
    ("engine.md", "python"): 1,
    ("exports.md", "python"): 2,
    ("plugins.md", "python"): 3,
    ("plugins.md", "toml"): 1,
    ("rewards.md", "python"): 1,
}


def test_no_block_goes_unchecked():
    found = Counter((page, kind) for page, path in PAGES.items() for kind, _ in FENCE.findall(path.read_text()))
    assert 2 * found.total() == sum(path.read_text().count("```") for path in PAGES.values())
    assert {key: count for key, count in found.items() if key[1] not in ("yaml", "sh")} == OTHER_BLOCKS


def test_the_reference_is_current():
    printed = subprocess.run([sys.executable, "-m", "rlcli", "schema", "--markdown"], capture_output=True, text=True)
    assert PAGES["reference.md"].read_text() == printed.stdout


@pytest.mark.parametrize("text", [text for page in PAGES for text in blocks(page, "yaml")], ids=lambda text: text[:25])
def test_recipes(text):
    Path("my_env.py").write_text("import toys\nclass Reach(toys.Toy): pass")
    Path("cart.py").write_text(blocks("control.md", "python")[0])
    Path("example.yaml").write_text(text)
    assert ": valid" in rlcli("check", "example.yaml", "--trust-code").stdout


def test_programs():
    train(environment={"id": "CartPole-v1", "normalize": True})
    for suffix in ("onnx", "zip"):
        rlcli("export", "run", "--out", f"policy.{suffix}")
    programs = blocks("commands.md", "python") + blocks("exports.md", "python")
    assert len(programs) == 3
    for program in programs:
        exec(program, {})


def test_correcting_the_carts_model_beats_trusting_it():
    Path("cart.py").write_text(blocks("control.md", "python")[0])
    Path("cart.yaml").write_text(next(text for text in blocks("control.md", "yaml") if "cart.py" in text))
    known = rlcli_json("train", "cart.yaml", "--set", "algorithm.model=known")
    assert rlcli_json("train", "cart.yaml")["return_mean"] > known["return_mean"]


def read_for(observations, section, limit=2, **keys):
    """What `check` says of a recipe's `demonstrations`, on a task with that many observed numbers and one action."""
    Path("sized.py").write_text(
        "import gymnasium as gym\n"
        "class Sized(gym.Env):\n"
        "    def __init__(self, size):\n"
        "        self.observation_space = gym.spaces.Box(-9, 9, (size,))\n"
        "        self.action_space = gym.spaces.Box(-1, 1, (1,))"
    )
    environment = {"id": "sized:Sized", "kwargs": {"size": observations}, "max_episode_steps": limit}
    file = Path(recipe(imports=["sized.py"], environment=environment, **{"algorithm": "bc", "steps": None} | keys))
    file.write_text(file.read_text() + section)
    return rlcli("check", file, "--trust-code").stdout


def test_demonstration_files():
    keyed, log, columns, pairs = blocks("demonstration-files.md", "text")
    with h5py.File("lift.hdf5", "w") as file:
        file["data/demo_0/actions"] = np.zeros((2, 1))
        for key in ("object", "robot0_eef_pos", "robot0_eef_quat", "robot0_gripper_qpos", "unused"):
            file[f"data/demo_0/obs/{key}"] = np.zeros((2, 1))
    assert "1, with 2 steps" in read_for(4, keyed)
    Path("log.csv").write_text(log)
    assert "1, with 2 steps" in read_for(2, "demonstrations: log.csv")
    Path("logs").mkdir()
    Path("logs/one.csv").write_text("trial,angle,joint_1,joint_2,torque_1\n" + "a,0,0,0,0\n" * 2 + "b,0,0,0,0\n" * 2)
    assert "2, with 4 steps" in read_for(3, columns)
    Path("pairs.csv").write_text(pairs)
    Path("long.csv").write_text("obs,action\n" + "0,0\n" * 600)
    section = "demonstrations: long.csv\nreward: {name: preferences, pairs: pairs.csv}"
    assert "preferences" in read_for(1, section, limit=100, algorithm="ppo", steps=1)


def test_links():
    for path in PAGES.values():
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", path.read_text()):
            text = (path.parent / target if target else path).read_text(errors="replace")
            headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], path


def test_the_example_plugin_works_as_a_package_of_its_own():
    for name, code in re.findall(
        r"`(rlcli_climb/\w+\.py)`\n\n```python\n(.*?)```", PAGES["plugins.md"].read_text(), re.DOTALL
    ):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(code)
    # What pip would leave beside the package.
    points = tomllib.loads(blocks("plugins.md", "toml")[0])["project"]["entry-points"]["rlcli.algorithms"]
    (installed := Path("rlcli_climb-1.0.dist-info")).mkdir()
    (installed / "METADATA").write_text("Name: rlcli-climb\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(f"[rlcli.algorithms]\nclimb = {points['climb']}\n")
    recipe(algorithm="climb", steps=8000, checkpoint_every=1000)
    program = """
import rlcli
from rlcli.runs.observer import Observer
class Crash(Observer):
    def progressed(self, done):
        assert done < 4500
assert rlcli.train("recipe.yaml", out="whole").return_mean > 50
try:
    rlcli.train("recipe.yaml", out="run", observer=Crash())
except rlcli.RunError:
    rlcli.resume("run")
    rlcli.export("run", "policy.pt2")
"""
    subprocess.run([sys.executable, "-c", program], check=True, env=os.environ | {"PYTHONPATH": str(Path.cwd())})
    assert Path("policy.pt2").exists()
    assert_same_run("whole", "run")


def test_the_example_plugin_works_from_imports():
    settings, learner, _ = blocks("plugins.md", "python")
    settings = settings.replace("class Climb", "import rlcli.plugin\n@rlcli.plugin.register_algorithm\nclass Climb")
    Path("climbing.py").write_text(settings.replace("rlcli_climb.learner", "climbing") + learner)
    train(imports=["climbing.py"], algorithm="climb")
    Path("climbing.py").unlink()
    subprocess.run([sys.executable, "-m", "rlcli", "eval", "run"], check=True)


def test_the_example_on_top_of_sb3_resumes_exactly():
    Path("warming.py").write_text(blocks("plugins.md", "python")[-1])
    train(out="whole", imports=["toys.py", "warming.py"], environment=toy(), algorithm=QUICK_PPO | {"name": "warm_ppo"})
    with toy_fault("SIGTERM", at=40):
        rlcli("train", "recipe.yaml", "--out", "run", status=143)
    rlcli("train", "--resume", "run")
    assert_same_run("whole", "run")
    rlcli("export", "run", "--out", "policy.zip")


def test_the_engines_example_learns_and_resumes_and_agrees_with_the_reference():
    Path("gradient.py").write_text(blocks("engine.md", "python")[0])
    keys = {"imports": ["gradient.py", "toys.py"], "algorithm": "gradient"}
    assert train(environment={"id": "CartPole-v1", "n_envs": 4}, steps=30_000, **keys)["return_mean"] > 100
    keys |= {"environment": toy(kwargs={"actions": "discrete"}), "steps": 600}
    train("whole", **keys)
    with toy_fault("SIGTERM", at=250):
        rlcli("train", recipe(**keys), "--out", "broken", status=143)
    rlcli("train", "--resume", "broken")
    assert_same_run("whole", "broken")
    train("reference", engine="reference", **keys)
    torch.testing.assert_close(*(load(policy_bytes(run)) for run in ("whole", "reference")), rtol=0, atol=1e-5)


def test_the_example_bonus_pays_less_and_less_and_resumes_exactly():
    Path("rarity.py").write_text(blocks("rewards.md", "python")[0])
    keys = {"imports": ["rarity.py", "toys.py"], "environment": toy(kwargs={"actions": "discrete"})}
    train("whole", reward={"bonuses": ["rarity"]}, **keys)
    paid = [float(row["reward/rarity"]) for row in rows("whole")]
    assert paid[0] == 1 and paid[-1] < 0.4
    with toy_fault("SIGTERM", at=70):
        rlcli("train", "recipe.yaml", "--out", "run", status=143)
    rlcli("train", "--resume", "run")
    assert_same_run("whole", "run")
