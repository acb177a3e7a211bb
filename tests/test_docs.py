"""The docs' examples work, and their links lead somewhere."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import torch
from safetensors.torch import load

from support.commands import QUICK_PPO, assert_same_run, policy_bytes, recipe, rlcli, rows, toy, toy_fault, train

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(), re.DOTALL)


def test_the_reference_is_current():
    printed = subprocess.run([sys.executable, "-m", "rlcli", "schema", "--markdown"], capture_output=True, text=True)
    assert PAGES["reference.md"].read_text() == printed.stdout


@pytest.mark.parametrize("text", [text for page in PAGES for text in blocks(page, "yaml")], ids=lambda text: text[:25])
def test_recipes(text):
    Path("my_env.py").write_text("import toys\nclass Reach(toys.Toy): pass")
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


def test_links():
    for path in PAGES.values():
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", path.read_text()):
            text = (path.parent / target if target else path).read_text(errors="replace")
            assert not anchor or f"# {anchor}\n".replace("-", " ") in text.lower() or f"# {anchor}\n" in text.lower()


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
