"""A policy's mean return over one or two parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from rlcli import files
from rlcli.compiler.checker import Checker
from rlcli.compiler.conditions import Condition
from rlcli.errors import Problem
from rlcli.recipe.axes import Axis
from rlcli.recipe.document import as_document
from rlcli.recipe.randomization import validate_randomization

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def cells(axes: Sequence[Axis], base: Condition, checker: Checker) -> list[Condition]:
    """The conditions of the map, with the first axis running slowest. An axis replaces its parameter's entries."""
    found, known = [], len(checker.problems)
    task = checker.probed(base.environment, as_document({}, "--map"))
    for values in product(*(axis.values for axis in axes)):
        document = as_document({"randomization": list(map(Axis.entry, axes, values))}, "--map")
        own = checker.validated(validate_randomization, document["randomization"], document) or []
        kept = [entry for entry in base.randomization if entry.parameter not in {each.parameter for each in own}]
        if task and own:
            checker.matched(task, kept + own, document)
        found.append(replace(base, randomization=kept + own, expect=None))
        if len(checker.problems) > known:
            # Their keys are those of entries that the user never wrote.
            checker.problems[known:] = [Problem(each.message, place="--map") for each in checker.problems[known:]]
            break
    return found


@dataclass(frozen=True)
class RobustnessMap:
    axes: list[Axis]
    # Each has a dimension for each axis.
    return_mean: np.ndarray
    return_std: np.ndarray
    # Episodes that ended because the physics diverged.
    unstable: int

    def as_json(self) -> dict[str, Any]:
        means = {"return_mean": self.return_mean.tolist(), "return_std": self.return_std.tolist()}
        return {"axes": [vars(axis) for axis in self.axes], **means, "unstable": self.unstable}

    def plot(self, path: Path, title: str) -> None:
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        # A user's names stay text, and are not read as formulas.
        with rc_context({"text.parse_math": False}):
            figure = Figure(figsize=(6.4, 4.8), dpi=150, layout="constrained")
            axes = figure.add_subplot(title=title, xlabel=str(self.axes[-1]))
            (self._draw_curve if len(self.axes) == 1 else self._draw_grid)(axes)
            with files.replacing(path) as temporary:
                figure.savefig(temporary)

    def _draw_curve(self, axes: Any) -> None:
        order = np.argsort(self.axes[0].values)
        values, mean, spread = (np.array(x)[order] for x in (self.axes[0].values, self.return_mean, self.return_std))
        axes.plot(values, mean, "o-")
        axes.fill_between(values, mean - spread, mean + spread, alpha=0.2)
        axes.set_ylabel("return: mean and standard deviation")
        axes.grid(alpha=0.3)

    def _draw_grid(self, axes: Any) -> None:
        image = axes.imshow(self.return_mean, aspect="auto")
        axes.figure.colorbar(image, label="mean return")
        axes.set_ylabel(str(self.axes[0]))
        for side, axis in zip((axes.yaxis, axes.xaxis), self.axes, strict=True):
            shown = range(0, len(axis.values), 1 + len(axis.values) // 13)
            side.set_ticks(shown, [f"{axis.values[index]:.3g}" for index in shown])
        for (row, column), value in np.ndenumerate(self.return_mean) if max(self.return_mean.shape) <= 12 else ():
            colour = "black" if image.norm(value) > 0.5 else "white"
            axes.text(column, row, short(value), ha="center", va="center", color=colour, fontsize=8)


def short(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
