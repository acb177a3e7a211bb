"""What a quadruped observes of its terrain, and the two-level planner that a teacher and a learner share.

Points are (x, y) in metres, and cells are (column, row). The first cell's centre is the origin.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from math import hypot
from typing import Any, Self

import numpy as np

# Of footholds: from their cells, the heights of the other three feet, and how far from the aim they are, from 0 to 1.
Cost = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

# A foot is aimed this share of its reach ahead, and may stray by the rest.
LEAD = 0.6
# In a steady walk, the body advances by this share of the lead at each foothold.
_ADVANCE = 0.4
OTHER_FEET = np.array([[other for other in range(4) if other != foot] for foot in range(4)])
_NEIGHBOURS = ((0, 1), (1, -1), (1, 0), (1, 1))


@dataclass(frozen=True)
class Scene:
    heights: np.ndarray
    cell_size: float
    stance: np.ndarray
    reach: float
    goal: np.ndarray
    feet: np.ndarray
    foot: int

    @classmethod
    def of(cls, observation: Mapping[str, Any], shape: tuple[int, ...]) -> Self:
        """The parts may be flat. They take a policy's precision, so that whoever plans finds the same ties."""
        seen: Any = {key: np.asarray(observation[key], np.float32).astype(float) for key in cls.__annotations__}
        seen |= {key: seen[key].item() for key in ("cell_size", "reach")} | {"foot": int(seen["foot"].item())}
        seen |= {key: seen[key].reshape(4, 2) for key in ("stance", "feet")}
        return cls(**seen | {"heights": seen["heights"].reshape(shape)})

    @property
    def body(self) -> np.ndarray:
        return (self.feet - self.stance).mean(0)

    @property
    def leeway(self) -> float:
        return (1 - LEAD) * self.reach

    @property
    def corner(self) -> np.ndarray:
        return self.cell_size * (np.array(self.heights.shape[::-1]) - 1)

    def cells(self, points: np.ndarray) -> np.ndarray:
        return np.rint(points.clip(0, self.corner) / self.cell_size).astype(int)

    def standing_at(self, aim: np.ndarray, foot: int) -> Self:
        """With that foot at the aim and next to move, and the others in their stance."""
        return replace(self, feet=aim - self.stance[foot] + self.stance, foot=foot)

    def choices(self, aim: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The footholds around an aim, nearest first, as the arguments of a `Cost`."""
        aim = aim.clip(0, self.corner)
        (left, low), (right, high) = self.cells(np.array([aim - self.leeway, aim + self.leeway]))
        cells = np.indices((right - left + 1, high - low + 1)).reshape(2, -1).T + np.array([left, low])
        strayed = np.hypot(*(cells * self.cell_size - aim).T) / self.leeway
        near = np.argsort(strayed, kind="stable")[: np.count_nonzero(strayed <= 1)]
        return cells[near], at(self.heights, self.cells(self.feet[OTHER_FEET[self.foot]])), strayed[near]

    def best_foothold(self, aim: np.ndarray, cost: Cost) -> np.ndarray:
        choices = self.choices(aim)
        return choices[0][cost(*choices).argmin()] * self.cell_size


def at(grid: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return grid[cells[..., 1], cells[..., 0]]


class BodyGrid:
    """The places where the body can stand with all its footholds on the map. Each is joined to eight others."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.spacing = scene, scene.cell_size * max(int(scene.leeway / scene.cell_size), 1)
        self.low, self.high = scene.leeway - scene.stance.min(0), scene.corner - scene.leeway - scene.stance.max(0)
        self.shape = tuple(((self.high - self.low) // self.spacing + 1).astype(int).clip(1))
        places = np.indices(self.shape).reshape(2, -1).T
        self.points, pairs = self.low + self.spacing * places, []
        for step in _NEIGHBOURS:
            inside = ((places + step >= 0) & (places + step < self.shape)).all(1)
            pairs.append([np.flatnonzero(inside), np.ravel_multi_index((places + step)[inside].T, self.shape)])
        self._edges = np.concatenate(pairs, 1)

    def nearest(self, points: np.ndarray) -> Any:
        places = np.rint((points - self.low) / self.spacing).astype(int)
        return np.ravel_multi_index(places.T, self.shape, mode="clip")

    def covered(self, cost: Cost, places: Any = slice(None)) -> Iterator[np.ndarray]:
        """The costs of the footholds that the places cover. Each item has one for each place and foot."""
        scene, span = self.scene, int(self.scene.leeway / self.scene.cell_size)
        homes = scene.cells(self.points[places, None] + scene.stance)
        others, last = at(scene.heights, homes)[:, OTHER_FEET], scene.cells(scene.corner)
        for offset in product(range(-span, span + 1), repeat=2):
            if (strayed := hypot(*offset) * scene.cell_size / scene.leeway) <= 1:
                yield cost((homes + offset).clip(0, last), others, np.full(homes.shape[:2], strayed))

    def costs(self, cost: Cost, choosy: bool = False) -> np.ndarray:
        """For each place, the mean over the footholds that it covers. If `choosy`, over each foot's best."""
        if choosy:
            return reduce(np.minimum, self.covered(cost)).mean(1)
        mean: Any = 0.0
        for count, each in enumerate(self.covered(cost), 1):
            mean = mean + (each.mean(1) - mean) / count
        return mean

    def _footholds(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return np.hypot(*(self.points[starts] - self.points[ends]).T) / (_ADVANCE * LEAD * self.scene.reach)

    def footholds(self, path: np.ndarray) -> np.ndarray:
        """How many of a steady walk's footholds fall to each place on the path."""
        return np.convolve(self._footholds(path[:-1], path[1:]), [0.5, 0.5])

    def routes(self, costs: np.ndarray, end: int) -> np.ndarray:
        """From each place, the next on its cheapest path to the end. The costs must be positive."""
        from scipy.sparse import csgraph, csr_array  # `check` need not load it.

        lengths = self._footholds(*self._edges) * costs[self._edges].sum(0) / 2
        graph = csr_array((lengths, tuple(self._edges)), (len(costs), len(costs)))
        return csgraph.dijkstra(graph, directed=False, indices=end, return_predecessors=True)[1]


def follow(routes: np.ndarray, start: int) -> np.ndarray:
    path = [start]
    while (following := routes[path[-1]]) >= 0:
        path.append(following)
    return np.array(path)


class Plan:
    """The cheapest body path to the goal from anywhere, and the footholds along it."""

    def __init__(self, scene: Scene, cost: Cost, choosy: bool = False) -> None:
        self.cost, self.grid = cost, BodyGrid(scene)
        self.body_costs = self.grid.costs(cost, choosy)
        self._routes = self.grid.routes(self.body_costs, self.grid.nearest(scene.goal))

    def suits(self, scene: Scene) -> bool:
        fixed = ("heights", "cell_size", "stance", "reach", "goal")
        return all(np.array_equal(getattr(scene, key), getattr(self.grid.scene, key)) for key in fixed)

    def body_path(self, scene: Scene) -> np.ndarray:
        between = follow(self._routes, self.grid.nearest(scene.body))[1:-1]
        return np.vstack([scene.body, self.grid.points[between], scene.goal])

    def next_foothold(self, scene: Scene) -> np.ndarray:
        path = self.body_path(scene)
        walked = np.append(0, np.hypot(*np.diff(path, axis=0).T).cumsum())
        ahead = np.array([np.interp(LEAD * scene.reach, walked, axis) for axis in path.T])
        return scene.best_foothold(ahead + scene.stance[scene.foot], self.cost)
