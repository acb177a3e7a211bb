"""Trains the recipes in learning/ on both engines, and draws the curves: python -m benchmarks.curves FOLDER"""

import csv
from pathlib import Path
from statistics import fmean, stdev
from typing import Annotated

import matplotlib.pyplot as plt
import numpy as np
import typer

import rlcli
from benchmarks.tables import show

HERE = Path(__file__).parent
SEEDS = range(5)
ENGINES = {"reference": "#555555", "auto": "#d95f02"}


def _curve(run: Path) -> np.ndarray:
    with (run / "metrics.csv").open(newline="") as file:
        return np.array(
            [(row["step"], row["return_mean"]) for row in csv.DictReader(file) if row["return_mean"]], float
        )


def _mean_and_error(values: list[float]) -> str:
    return f"{fmean(values):,.0f} ± {stdev(values) / len(values) ** 0.5:,.0f}"


def main(folder: Annotated[Path, typer.Argument(help="Holds the runs. Those already there are resumed.")]) -> None:
    recipes = sorted(HERE.glob("learning/*.yaml"))
    figure, panels = plt.subplots(1, len(recipes), figsize=(10, 3.6), layout="constrained")
    show("recipe", "engine", "mean of the curve", "final evaluation", heading=True)
    for recipe, panel in zip(recipes, panels, strict=True):
        for engine, colour in ENGINES.items():
            runs = [folder / recipe.stem / engine / f"seed-{seed}" for seed in SEEDS]
            finals = [
                rlcli.train(recipe, overrides={"engine": engine, "seed": seed}, out=run, or_resume=True).return_mean
                for seed, run in zip(SEEDS, runs, strict=True)
            ]
            curves = np.array([_curve(run) for run in runs])
            panel.plot(curves[0, :, 0], curves[:, :, 1].T, color=colour, alpha=0.3, linewidth=0.8)
            panel.plot(*curves.mean(0).T, color=colour, linewidth=2.2, label=f"engine: {engine}")
            show(f"`{recipe.stem}`", engine, _mean_and_error(curves[:, :, 1].mean(1).tolist()), _mean_and_error(finals))
        panel.set(title=recipe.stem, xlabel="steps", ylabel="training return")
        panel.legend(frameon=False)
    figure.savefig(HERE.parent / "docs" / "curves.png", dpi=100)


if __name__ == "__main__":
    typer.run(main)
