"""Seeds side by side, large reports, and how far the statistics can be trusted: `python -m benchmarks.sharing`."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import typer
from scipy import stats

from benchmarks.processes import Command, in_alternation, measure, seconds_cell, typical
from benchmarks.tables import show
from benchmarks.training import HERE, peers_python
from rlcli.experiments import statistics
from rlcli.experiments.reproduction import ERROR_RATE, compare

RLCLI = Path(sys.executable).with_name("rlcli")
Draw = Callable[[np.random.Generator, int], np.ndarray]
_SHAPES: dict[str, Draw] = {
    "normal": lambda random, count: random.normal(size=count),
    "skewed": lambda random, count: random.lognormal(size=count),
    # As when three seeds in ten never find the gait.
    "two-peaked": lambda random, count: random.normal(size=count) + 10 * (random.random(count) > 0.3),
}
_TRIALS = 1000


def seeds() -> None:
    show("two seeds of", "one after the other, s", "`--seeds 2`, s", "speed", heading=True)
    for recipe, steps in (("cartpole-ppo", 60_000), ("hopper-ppo", 60_000), ("pendulum-sac", 2000)):
        train = f"{RLCLI} train {recipe} --set steps={steps}"
        commands: list[Command] = [["sh", "-c", f"{train} && {train} --set seed=1"], [*train.split(), "--seeds=2"]]
        alone, together = in_alternation(commands, 3)
        speed = f"{typical(alone) / typical(together):.2f}x"
        show(f"`{recipe}`, {steps:,} steps", seconds_cell(alone), seconds_cell(together), speed)


def _copies(run: Path, folder: Path, count: int) -> None:
    """Four recipes on five tasks, with one real run's logs and made-up scores."""
    random, recipe = np.random.default_rng(0), (run / "recipe.yaml").read_text()
    manifest = json.loads((run / "manifest.json").read_text())
    for number in range(count):
        (copy := folder / str(number)).mkdir(parents=True)
        shutil.copy(run / "metrics.csv", copy)
        text = recipe.replace("cartpole-ppo", f"method-{number % 4}").replace("CartPole", f"Task{number % 5}")
        (copy / "recipe.yaml").write_text(text.replace("seed: 0", f"seed: {number}"))
        manifest["evaluation"]["default"]["return_mean"] = random.normal(300 + 20 * (number % 4), 50)
        (copy / "manifest.json").write_text(json.dumps(manifest))


def reports() -> None:
    show("runs", "in the terminal, s", "as a page, s", "peak MB", heading=True)
    with tempfile.TemporaryDirectory() as folder:
        measure([RLCLI, "train", "cartpole-ppo", "--out", run := Path(folder, "run")])
        for count in (100, 1000):
            _copies(run, runs := Path(folder, str(count)), count)
            table, page = in_alternation([[RLCLI, "report", runs], [RLCLI, "report", runs, "--out=page.html"]], 3)
            show(f"{count:,}", seconds_cell(table), seconds_cell(page), f"{page[0].peak_megabytes:.0f}")


def coverage() -> None:
    counts, random = (3, 5, 10, 20), np.random.default_rng(0)
    show("the 95% interval holds the true IQM", *(f"{count} runs" for count in counts), heading=True)
    for name, draw in _SHAPES.items():
        truth, shares = stats.trim_mean(draw(random, 4_000_000), 0.25), []
        for count in counts:
            found = statistics.interquartile_mean([draw(random, _TRIALS * count).reshape(_TRIALS, count)], 2000)
            shares.append(np.mean((found.low <= truth) & (truth <= found.high)))
        show(name, *(f"{share:.0%}" for share in shares))


def verdicts() -> None:
    counts, random = (4, 5, 6), np.random.default_rng(0)
    show("`reproduce` says `different`", *(f"{count} seeds" for count in counts), heading=True)
    for name, shift in (*((name, 0) for name in _SHAPES), ("normal", 3)):
        shares = []
        for count in counts:
            pairs = ((_SHAPES[name](random, count), _SHAPES[name](random, count) + shift) for _ in range(2 * _TRIALS))
            found = [compare("", list(one), list(other), 0, ERROR_RATE).verdict for one, other in pairs]
            shares.append(found.count("different") / len(found))
        show(f"{name}, " + (f"{shift} deviations apart" if shift else "the same"), *(f"{x:.1%}" for x in shares))


def against_rliable() -> None:
    python = peers_python()
    subprocess.run([python, "-m", "pip", "install", "--quiet", "rliable==1.2.0", "arch<8", "pandas<3"], check=True)
    first, second = np.random.default_rng(0).lognormal(np.reshape([0.2, 0], (2, 1, 1)), 0.7, (2, 10, 5)).round(1)
    thresholds, given = np.linspace(0, 3, 13), {"first": first.tolist(), "second": second.tolist()}
    request = json.dumps(given | {"thresholds": thresholds.tolist()})
    theirs = json.loads(subprocess.check_output([python, HERE / "in_rliable.py"], input=request, text=True))
    ours = {
        "IQM": statistics.interquartile_mean(list(first.T)),
        "probability of improvement": statistics.improvement(list(first.T), list(second.T)),
        "performance profile": statistics.profile(list(first.T), thresholds),
    }
    show("ten runs on five tasks", "largest difference from rliable", "in the interval's ends", heading=True)
    for name, estimate in ours.items():
        gaps = [
            np.abs(np.ravel(own) - np.ravel(other)).max() for own, other in zip(estimate, theirs[name], strict=True)
        ]
        show(name, f"{gaps[0]:.1g}", f"{max(gaps[1:]):.3f}")


def main(only: str = "") -> None:
    for part in (seeds, reports, coverage, verdicts, against_rliable):
        if re.search(only, part.__name__):
            part()


if __name__ == "__main__":
    typer.run(main)
