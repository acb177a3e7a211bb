"""Finds the smallest weights under which each label beats its alternatives by a margin."""

from typing import NamedTuple

import clarabel
import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from rlcli.plugin import GaveUp, walking
from rlcli_plugins.hierarchical.features import NAMES, LinearCost, ground_features
from rlcli_plugins.hierarchical.settings import Foothold, Hierarchical

# Of the least cost. Below 1, the costs stay positive when the margin is taken off them.
_PATH_MARGIN = 0.9
_MOST_RIVALS, _TOLERANCE = 1000, 1e-3
_REFINEMENTS = 4


class Comparison(NamedTuple):
    """A label and its alternatives: by how much each one's features exceed the label's, and its cost should."""

    excess: np.ndarray
    margins: np.ndarray
    weight: float

    def shortfall(self, weights: np.ndarray) -> float:
        return (self.margins - self.excess @ weights).max(initial=0)


def smallest_weights(comparisons: list[Comparison], least: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Minimizes ½‖scales (w - least)‖² and the weighted shortfalls, with w at least `least`."""
    size, count = len(least), len(comparisons)
    excess, margins = (
        np.vstack([each.excess for each in comparisons]),
        np.hstack([each.margins for each in comparisons]),
    )
    slacks = sparse.block_diag([np.ones((len(each.margins), 1)) for each in comparisons])
    rows = sparse.vstack([sparse.hstack([excess / scales, slacks]), sparse.eye(size + count)], "csc")
    bounds = np.append(margins - excess @ least, np.zeros(size + count))
    squares = sparse.diags(np.repeat([1.0, 0.0], [size, count]), format="csc")
    prices = np.append(np.zeros(size), [each.weight for each in comparisons])
    options, cones = clarabel.DefaultSettings(), [clarabel.NonnegativeConeT(len(bounds))]
    options.verbose, options.max_threads = False, 1
    solution = clarabel.DefaultSolver(squares, prices, -rows, -bounds, cones, options).solve()
    if solution.status not in (clarabel.SolverStatus.Solved, clarabel.SolverStatus.AlmostSolved):
        raise GaveUp(f"The quadratic program failed ({solution.status}). Lower foothold_weight and path_weight.")
    # An interior point never quite reaches zero.
    return least + np.array(solution.x[:size]).clip(0).round(4) / scales


class Margins:
    def __init__(
        self, settings: Hierarchical, grid: walking.BodyGrid, footholds: list[Foothold], path: np.ndarray | None
    ) -> None:
        self.settings, self.grid, self.path = settings, grid, path
        self._ground = ground_features(grid.scene)
        self._features = LinearCost(grid.scene, np.eye(len(NAMES)), self._ground)
        typical = np.sqrt(np.square(grid.costs(self._features)).mean(0))
        self._scales = np.where(typical > 1e-6, typical, 1)
        self.weights = self._least = settings.least_cost * np.eye(len(NAMES))[0]
        self._footholds = [self._compare(label, settings.foothold_weight / len(footholds)) for label in footholds]
        self._rivals = Comparison(np.empty((0, len(NAMES))), np.empty(0), settings.path_weight)

    def _compare(self, label: Foothold, weight: float) -> Comparison:
        scene = self.grid.scene.standing_at(np.array(label.aim), label.foot)
        choices = scene.choices(np.array(label.aim))
        points, features = choices[0] * scene.cell_size, self._features(*choices)
        best = np.hypot(*(points - label.best).T).argmin()
        return Comparison(features - features[best], np.hypot(*(points - points[best]).T) / scene.leeway, weight)

    def _path_features(self, path: np.ndarray, choosy: bool) -> np.ndarray:
        covered = np.array(list(self.grid.covered(self._features, path)))
        if choosy:
            covered = np.take_along_axis(covered, (covered @ self.weights).argmin(0)[None, ..., None], 0)
        return self.grid.footholds(path) @ covered.mean((0, 2))

    def _rule_out_rivals(self, path: np.ndarray, choosy: bool) -> None:
        """Adds the path that most violates the margin, and solves again, until that is one of those it knows."""
        grid, least = self.grid, self.settings.least_cost
        apart = KDTree(grid.points[path]).query(grid.points)[0] / grid.scene.reach
        losses, length = _PATH_MARGIN * least * apart.clip(max=1), grid.footholds(path).sum()
        own = self._path_features(path, choosy)
        self._rivals = self._rivals._replace(excess=self._rivals.excess[:0], margins=self._rivals.margins[:0])
        for count in range(_MOST_RIVALS):
            costs = grid.costs(LinearCost(grid.scene, self.weights, self._ground), choosy)
            rival = walking.follow(grid.routes(costs - losses, path[-1]), path[0])
            excess = (self._path_features(rival, choosy) - own) / length
            margin, known = grid.footholds(rival) @ losses[rival] / length, self._rivals
            if count and margin - excess @ self.weights <= known.shortfall(self.weights) + _TOLERANCE * least:
                return
            self._rivals = Comparison(np.vstack([known.excess, excess]), np.append(known.margins, margin), known.weight)
            self._solve()
        raise GaveUp(f"Paths still beat the label after {_MOST_RIVALS} were ruled out. Lower path_weight.")

    def _solve(self) -> None:
        comparisons = [each for each in (*self._footholds, self._rivals) if len(each.margins)]
        self.weights = smallest_weights(comparisons, self._least, self._scales)

    def fit(self) -> None:
        if self.path is None:
            self._solve()
            return
        self._rule_out_rivals(self.path, choosy=False)
        # Which footholds are best depends on the weights. Those along the label are held, and then chosen again.
        for _ in range(_REFINEMENTS if self.settings.body_cost == "best" else 0):
            self._rule_out_rivals(self.path, choosy=True)

    def figures(self) -> dict[str, float]:
        figures = {f"weights/{name}": weight for name, weight in zip(NAMES, self.weights.tolist(), strict=True)}
        if self._footholds:
            matched = [(each.excess @ self.weights).min() >= 0 for each in self._footholds]
            figures["train/footholds_matched"] = float(np.mean(matched))
        if self.path is not None:
            figures["train/rival_paths"] = len(self._rivals.margins)
            figures["train/path_shortfall"] = float(self._rivals.shortfall(self.weights))
        return figures
