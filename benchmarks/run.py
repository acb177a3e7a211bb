"""Measures start-up, training beside RL Zoo, and memory, and prints Markdown tables. Use an idle Linux machine."""

import compileall
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.cases import CASES
from benchmarks.processes import Command, in_alternation, measure, seconds_cell, typical
from rlcli.recipe.yaml_text import dump_yaml

ROOT = Path(__file__).parents[1]
RLCLI = Path(sys.executable).with_name("rlcli")


def show(*cells: object, heading: bool = False) -> None:
    print(
        "\n" * heading + f"| {' | '.join(map(str, cells))} |" + ("\n" + "|---" * len(cells) + "|") * heading, flush=True
    )


def startup(repeats: int) -> None:
    recipes = ["cartpole-ppo", "hopper-ppo", "halfcheetah-trpo"]
    commands: list[Command] = [[RLCLI, "check", name] for name in recipes]
    torch, *checks = in_alternation([[sys.executable, "-c", "import torch"], *commands], 5 * repeats)
    show("command", "seconds", "share of `import torch`", heading=True)
    show('`python -c "import torch"`', seconds_cell(torch, 2), "")
    for name, costs in zip(recipes, checks, strict=True):
        show(f"`rlcli check {name}`", seconds_cell(costs, 2), f"{typical(costs) / typical(torch):.2f}")


def zoo_python() -> Path:
    """RL Zoo, in an environment of its own, on the same versions of everything that we share."""
    folder = ROOT / ".venv-zoo"
    if not (folder / "bin" / "rl_zoo3").exists():
        venv.create(folder, with_pip=True)
        packages = ["-c", str(ROOT / "constraints.txt"), "rl-zoo3==2.9.2", "gymnasium[mujoco]"]
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *packages], check=True)
    return folder / "bin" / "python"


def training(repeats: int) -> None:
    python = zoo_python()
    show(
        "job",
        "rlcli, s",
        "RL Zoo, s",
        "RL Zoo on one thread, s",
        "speed against the faster",
        "peak MB, rlcli / Zoo",
        heading=True,
    )
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            recipe, entry = Path(folder, "recipe.yaml"), Path(folder, "zoo.yml")
            recipe.write_text(dump_yaml(case.recipe()))
            entry.write_text(dump_yaml(case.zoo_entry()))
            zoo: Command = [python, "-m", "rl_zoo3.train", "--algo", case.algorithm, "--env", case.environment]
            zoo = [*zoo, "--conf-file", entry, "--seed", "0", "--device", "cpu"]
            ours, *theirs = in_alternation([[RLCLI, "train", recipe], zoo, [*zoo, "--num-threads", "1"]], repeats)
        ratio = min(map(typical, theirs)) / typical(ours)
        peaks = f"{ours[0].peak_megabytes:.0f} / {theirs[0][0].peak_megabytes:.0f}"
        job = f"{case.algorithm}, {case.environment}, {case.steps:,} steps"
        show(job, *map(seconds_cell, (ours, *theirs)), f"{ratio:.2f}x", peaks)


def memory(_: int) -> None:
    show("job", "peak MB", "at ten times the length", "growth", heading=True)
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run")
        measure([RLCLI, "train", "halfcheetah-trpo", "--set", "steps=1", "--out", run])
        length = "environment.max_episode_steps"
        jobs: dict[str, tuple[Command, str, int]] = {
            "`train hopper-ppo`, 40,000 steps": (["train", "hopper-ppo"], "steps", 40_000),
            "MP4 of HalfCheetah, 400 steps": (["eval", run, "--episodes", "1", "--video", "v.mp4"], length, 400),
            "GIF of HalfCheetah, 400 steps": (["eval", run, "--episodes", "1", "--video", "v.gif"], length, 400),
        }
        for job, (command, key, size) in jobs.items():
            short, long = (measure([RLCLI, *command, "--set", f"{key}={n}"]).peak_megabytes for n in (size, 10 * size))
            show(job, f"{short:.0f}", f"{long:.0f}", f"{long / short - 1:+.1%}")


PARTS = {"startup": startup, "training": training, "memory": memory}


def main(parts: Annotated[list[str] | None, typer.Argument(help=", ".join(PARTS))] = None, repeats: int = 3) -> None:
    # pip has compiled every other package's bytecode, and a checkout may have none.
    for package in ("rlcli", "plugins"):
        compileall.compile_dir(ROOT / package, quiet=1)
    for part in parts or PARTS:
        PARTS[part](repeats)


if __name__ == "__main__":
    typer.run(main)
