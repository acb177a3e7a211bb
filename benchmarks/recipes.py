"""Trains each bundled recipe that makes a claim, through the command line: its score, its time and its memory."""

import json
import re
import sys
import tempfile
from pathlib import Path

import typer

from benchmarks.processes import measure
from benchmarks.tables import show
from rlcli.cli.results import describe_claim
from rlcli.experiments.claims import makes_a_claim
from rlcli.recipe.evaluation import MAIN_SCENARIO, Expect
from rlcli.recipe.loading import bundled_recipes, load_recipe


def claims(run: Path) -> tuple[str, str, bool]:
    """The last stage's, what was found of them, and whether they are met."""
    scores = {
        name: x for name, x in json.loads((run / "manifest.json").read_text())["evaluation"].items() if "expect" in x
    }
    claimed, found = [], []
    for name, score in scores.items():
        expect = Expect.model_validate(score["expect"])
        claimed.append(f"{name}: " * (name != MAIN_SCENARIO) + describe_claim(expect))
        keys = ["return_mean"] * (expect.mean_return is not None) + ["training_return"] * (
            expect.training_return is not None
        )
        figures = [score[key] for key in keys] + [score[f"terms/{term}"] for term in expect.at_most or ()]
        texts = [f"{x:,.0f}" if abs(x) >= 100 else f"{x:.3g}" for x in figures]
        found.append(", ".join(texts + [f"{score['success_rate'] or 0:.0%}"] * (expect.success_rate is not None)))
    return "; ".join(claimed), "; ".join(found), all(score["met"] for score in scores.values())


def main(only: str = "", seed: int = 0) -> None:
    """`only` is a regular expression. The time includes that of any expert that is not yet in the cache."""
    show("recipe", "claim", "found", "seconds", "peak MB", heading=True)
    for name in bundled_recipes():
        if re.search(only, name) and makes_a_claim(name) and not load_recipe(name).document.get("sweep"):
            with tempfile.TemporaryDirectory() as run:
                command = [sys.executable, "-m", "rlcli", "train", name, "--set", f"seed={seed}", "--out", run]
                cost = measure(command, may_fall_short=True)
                claimed, found, is_met = claims(Path(run))
            show(
                f"`{name}`",
                claimed,
                found if is_met else f"**{found}**",
                f"{cost.seconds:.0f}",
                f"{cost.peak_megabytes:.0f}",
            )


if __name__ == "__main__":
    typer.run(main)
