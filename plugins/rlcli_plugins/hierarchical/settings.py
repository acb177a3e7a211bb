"""Settings of hierarchical apprenticeship learning."""

from collections.abc import Iterator
from math import dist
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Discriminator, Field, Tag

from rlcli.plugin import AlgorithmSettings, Natural, Positive, Real, SettingError, Settings, TaskFacts, walking
from rlcli_plugins.hierarchical.convention import CONVENTION, space_faults, surveyed

_MOST_LABELS = 1000
Point = tuple[Real, Real]


class Foothold(Settings):
    """A correction: a foot that is aimed at one point had better stand at another."""

    foot: Natural = Field(le=3, description="Its row in the observed `stance`.")
    aim: Point = Field(description="Where a steady walk would put it, as [x, y].")
    best: Point = Field(description="The best foothold around there.")


_Listed = Discriminator(lambda written: "<list>" if isinstance(written, list) else "<other>")
Footholds = Annotated[
    Annotated[list[Foothold], Field(max_length=_MOST_LABELS), Tag("<list>")]
    | Annotated[Natural, Field(le=_MOST_LABELS), Tag("<other>")],
    _Listed,
]
BodyPath = Annotated[
    Annotated[list[Point], Field(min_length=2, max_length=_MOST_LABELS), Tag("<list>")]
    | Annotated[Literal["teacher"] | None, Tag("<other>")],
    _Listed,
]


class Hierarchical(AlgorithmSettings):
    """Footstep planning on a cost learned from labels at two levels (Kolter, Abbeel and Ng, 2007). A plugin."""

    name: Literal["hierarchical"] = "hierarchical"
    footholds: Footholds = Field(20, description="How many footholds the task's teacher labels, or a list of yours.")
    body_path: BodyPath = Field("teacher", description="The teacher's path, your own as a list of [x, y], or null.")
    foothold_weight: Positive = Field(3.0, le=1e6, description="Of the mean shortfall from the footholds' margins.")
    path_weight: Positive = Field(3.0, le=1e6, description="Of the shortfall from the path's margin, per foothold.")
    least_cost: Positive = Field(0.5, ge=1e-3, le=1e3, description="A foothold on level ground costs at least this.")
    body_cost: Literal["mean", "best"] = Field(
        "best", description="Of the footholds that the body covers: their mean, as in the paper, or each foot's best."
    )

    learner = "rlcli_plugins.hierarchical.learner:HierarchicalLearner"
    action_spaces = ("Box",)
    takes_reward = False
    export_obstacle = "it searches for a shortest path over the terrain that it observes"

    def epochs(self) -> int:
        return 1

    def problems(self, task: TaskFacts, steps: int) -> Iterator[SettingError]:
        if not self.footholds and not self.body_path:
            yield SettingError("footholds", "there is no `body_path` either, and so nothing to learn from.")
        for key, labels in (("foothold_weight", "footholds"), ("path_weight", "body_path")):
            if not getattr(self, labels) and getattr(self, key) != type(self).model_fields[key].default:
                yield SettingError(key, f"has no effect without `{labels}`. Leave it out.")
        if faults := ", and ".join(space_faults(task)):
            yield SettingError("name", f"hierarchical cannot plan for {task.settings.title}: {faults}. {CONVENTION}")
            return
        if altered := task.alterations():
            yield SettingError("name", f"hierarchical reads the task's own observations, and here there is {altered}.")
        with task.opened() as env:
            try:
                scene = surveyed(env)
            except ValueError as error:
                yield SettingError("name", f"hierarchical cannot plan for {task.settings.title}: {error} {CONVENTION}")
            else:
                yield from self._teacher_problems(env)
                yield from self._foothold_problems(scene)
                yield from self._path_problems(walking.BodyGrid(scene))

    def _teacher_problems(self, env: Any) -> Iterator[SettingError]:
        for key, method in (("footholds", "foothold"), ("body_path", "body_path")):
            asked = getattr(self, key) and not isinstance(getattr(self, key), list)
            if asked and not (hasattr(env, "teacher") and hasattr(env.teacher(), method)):
                remedy = f"Write a list of your own, or {'0' if key == 'footholds' else 'null'} for none."
                yield SettingError(key, f"the task has no `teacher()` with a `{method}` method. {remedy}")

    def _foothold_problems(self, scene: walking.Scene) -> Iterator[SettingError]:
        for number, label in enumerate(self.footholds if isinstance(self.footholds, list) else (), 1):
            if outside := _outside([label.aim, label.best], 0 * scene.corner, scene.corner):
                yield SettingError("footholds", f"label {number} is off the terrain: {outside}.")
            elif (distance := dist(label.aim, label.best)) > scene.leeway * (1 + 1e-6):
                cause = f"is {distance:.3g} m from its aim, and a foot may stray by {scene.leeway:.3g} m"
                yield SettingError("footholds", f"the best foothold of label {number} {cause}.")

    def _path_problems(self, grid: walking.BodyGrid) -> Iterator[SettingError]:
        if not isinstance(self.body_path, list):
            return
        if outside := _outside(self.body_path, grid.low - grid.spacing / 2, grid.high + grid.spacing / 2):
            yield SettingError("body_path", f"would put feet off the terrain: {outside}.")
        elif len({*grid.nearest(np.array([self.body_path[0], self.body_path[-1]]))}) < 2:
            yield SettingError("body_path", "ends where it starts, so it is not the best way to anywhere.")


def _outside(points: list[Point], low: np.ndarray, high: np.ndarray) -> str | None:
    area = f"x from {low[0]:.3g} to {high[0]:.3g} and y from {low[1]:.3g} to {high[1]:.3g}"
    return next((f"{[*at]} is not within {area}" for at in points if ((at < low) | (at > high)).any()), None)
