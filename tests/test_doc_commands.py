"""The docs' command lines parse, name recipes that exist, and run."""

import os
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
import typer.main

from rlcli.cli.app import app
from rlcli.recipe.loading import bundled_recipes
from support.commands import recipe, rlcli, train
from support.pages import FENCE, PAGES, ROOT, blocks

COMMANDS = typer.main.get_command(app).commands
SHELL_PAGES = [page for page in PAGES if blocks(page, "sh")]
# What makes each recipe that a page trains small. A change also drops the recipe's claim.
SMALL = {
    "cartpole-ppo": ["steps=512"],
    "footsteps-hierarchical": [],
    "gridworld-value-iteration": [],
    "helicopter-funnel": ["algorithm.iterations=1"],
    "hopper-ppo": ["steps=256", "algorithm.n_steps=32"],
    "mine.yaml": [],
    "particle-one-shot": ["evaluation.episodes=2"],
    "quadruped-walk": ["steps=1", "environment.max_episode_steps=20"],
    "reach-gps": [
        "evaluation.episodes=1",
        "stages.see.algorithm={images: 20, n_epochs: 1}",
        "stages.reach.environment.conditions=1",
        "stages.reach.algorithm={iterations: 2, warmup: 1, n_batches: 2, end_to_end: 1}",
    ],
    "study.yaml": [],
    "walk.yaml": ["steps=1", "environment.max_episode_steps=20"],
}


def words(line):
    return shlex.split(line.replace("$SLURM_ARRAY_TASK_ID", "0").removeprefix("exec "), comments=True)


def shell_lines(page):
    return [line for text in blocks(page, "sh") for line in map(words, text.splitlines()) if line]


def assert_recipe_exists(name):
    assert name.isupper() or name.endswith(".yaml") or name in bundled_recipes()


@pytest.mark.parametrize("page", SHELL_PAGES)
def test_shell_lines_parse(page):
    for program, *arguments in shell_lines(page):
        if program == "rlcli":
            given = COMMANDS[arguments[0]].make_context(arguments[0], arguments[1:]).params
            for name in filter(None, [given.get("recipe"), *given.get("recipes", [])]):
                assert_recipe_exists(name)
        elif program == "pip":
            extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
            assert set(re.fullmatch(r"install \.\[(.*)\]", " ".join(arguments))[1].split(",")) <= extras.keys()
        else:
            assert os.access(ROOT / program, os.X_OK), program


@pytest.mark.parametrize("page", PAGES)
def test_commands_in_prose_have_their_flags_and_recipes(page):
    for span in re.findall(r"`([^`]+)`", FENCE.sub("", PAGES[page].read_text())):
        name, *arguments = span.removeprefix("rlcli ").split()
        if name in COMMANDS or (span.startswith("rlcli ") and re.fullmatch("[a-z][a-z-]*", name)):
            flags = {flag for parameter in COMMANDS[name].params for flag in parameter.opts}
            assert set(re.findall(r"--[a-z-]+", span)) <= flags, span
            if name in ("train", "check", "sweep", "verify") and arguments and arguments[0][0].islower():
                assert_recipe_exists(arguments[0])


@pytest.mark.slow
def test_the_readmes_first_recipe_prints_what_it_shows():
    Path("pole.yaml").write_text(blocks("README.md", "yaml")[0])
    for line, shown in re.findall(r"^\$ rlcli (.*)\n([^$]*)", blocks("README.md", "console")[0], re.MULTILINE):
        # The figures differ between kinds of processor.
        printed, shown = (
            re.sub(r" +", " ", re.sub(r"[\d.]*\d", "0", text)) for text in (rlcli(*words(line)).output, shown)
        )
        assert all(part in printed for part in shown.split("...\n")), printed


def prepare(page):
    """Makes the files and runs that a page takes the reader to have."""
    shutil.copy(ROOT / "rlcli/environments/robots/models/quadruped.xml", "my_robot.xml")
    Path("my_robot").mkdir()
    shutil.copy("my_robot.xml", "my_robot/scene.xml")
    hopper = {"environment": {"id": "Hopper-v5", "max_episode_steps": 10}}
    recipe("study.yaml", sweep={"grid": {"algorithm.gamma": [0.9, 0.99]}}, **hopper)
    if page == "randomization.md":
        train("RUN", randomization=[{"parameter": "body_mass", "scale": {"uniform": [0.5, 2]}}], **hopper)
    elif page == "sharing.md":
        rlcli("sweep", "study.yaml", "--out", "study")
        rlcli("pack", "study", "--out", "study.zip")
        rlcli("train", recipe(**hopper), "--seeds", 2, "--out", "hopper")
        train("runs/one")
    elif page == "from-sb3.md":
        Path("hyperparams").mkdir()
        Path("hyperparams/ppo.yml").write_text("Hopper-v4: {n_timesteps: 1000, policy: MlpPolicy}")
        train(**hopper)
        rlcli("export", "run", "--out", "model.zip")
        recipe("mine.yaml", **hopper)


# The benchmark takes minutes even at its smallest.
@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in SHELL_PAGES if page != "benchmark.md"])
def test_a_pages_commands_run_in_order(page):
    prepare(page)
    for program, *arguments in shell_lines(page):
        # tests/experiments/ starts a cluster.
        if program == "rlcli" and "--ray" not in arguments:
            trains = arguments[0] in ("train", "sweep") and "--resume" not in arguments
            rlcli(*arguments, *(f"--set={change}" for change in (SMALL[arguments[1]] if trains else [])))
