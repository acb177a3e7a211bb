"""How wide each range is in training: by a schedule, or by automatic domain randomization (OpenAI, 2019)."""

from statistics import fmean
from typing import Any

import numpy as np

from rlcli.environments.randomization.wrapper import Randomized
from rlcli.errors import RunError
from rlcli.recipe.schedules import value_at


class Curriculum:
    """All the copies share it."""

    def __init__(self, first: Randomized) -> None:
        self.variations = first.variations
        self.reach = np.array([[float(not variation.entry.adr)] * 2 for variation in self.variations])
        # For each of ADR's bounds, the episodes at it since it was last judged.
        self.outcomes: dict[tuple[int, int], list[float]] = {bound: [] for bound in first.bounds}

    def follow(self, done: float) -> None:
        """`done` is the share of the stage that has passed."""
        for reach, variation in zip(self.reach, self.variations, strict=True):
            if variation.entry.width is not None:
                reach[:] = value_at(variation.entry.width, done)

    def judge(self, copy: Randomized, measures: dict[str, Any]) -> None:
        """Takes note of the episode that a copy has just finished."""
        bound = copy.pinned
        # An episode that began before its bound last moved says nothing of the new one.
        if not bound or copy.reach is None or copy.reach[bound] != self.reach[bound]:
            return
        adr, outcomes = self.variations[bound[0]].entry.adr, self.outcomes[bound]
        assert adr
        if measures[adr.measure] is None:
            raise RunError("`adr` measures success, and the task's `info` has no `is_success` or `success`.")
        outcomes.append(float(measures[adr.measure]))
        if len(outcomes) >= adr.episodes:
            mean = fmean(outcomes)
            direction = (mean >= adr.widen_at) - (adr.narrow_at is not None and mean <= adr.narrow_at)
            self.reach[bound] = min(max(round(self.reach[bound] + direction * adr.step, 12), 0), 1)
            outcomes.clear()

    def metrics(self) -> dict[str, float]:
        figures: dict[str, float] = {}
        for number, (reach, variation) in enumerate(zip(self.reach, self.variations, strict=True)):
            if variation.entry.has_curriculum:
                parameter, (low, high) = variation.entry.parameter, variation.ends(reach)
                name = variation.labels[0] if parameter == "attribute" else parameter
                name += f"_{number}" * (f"randomization/{name}/low" in figures)
                figures |= {f"randomization/{name}/low": low.min(), f"randomization/{name}/high": high.max()}
        return figures

    def state(self) -> dict[str, Any]:
        return {"reach": self.reach, "outcomes": list(self.outcomes.values()), "ranges": self._ranges()}

    def _ranges(self) -> list[str | None]:
        """What each of ADR's bounds is a share of."""
        entries = (variation.entry for variation in self.variations)
        return [entry.model_dump_json(exclude={"adr", "critic"}) if entry.adr else None for entry in entries]

    def inherit(self, state: dict[str, Any]) -> None:
        """From the stage before. Starting from nothing again, a policy would unlearn the ranges that it mastered."""
        earlier = dict(zip(state["ranges"], state["reach"], strict=True))
        for reach, name in zip(self.reach, self._ranges(), strict=True):
            if name and name in earlier:
                reach[:] = earlier[name]

    def restore(self, state: dict[str, Any]) -> None:
        self.reach, self.outcomes = state["reach"], dict(zip(self.outcomes, state["outcomes"], strict=True))
