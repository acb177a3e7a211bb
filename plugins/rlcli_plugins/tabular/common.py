"""What the settings of all tabular methods share."""

from collections.abc import Iterator
from math import log10
from typing import Any

from pydantic import Field

from rlcli.plugin import AlgorithmSettings, Fraction, SettingError, TaskFacts
from rlcli_plugins.tabular.numbering import Numbering

MOST_ENTRIES = 10_000_000
# Counting the states of a space with more dimensions would itself take long.
_MOST_DIMENSIONS = 32


class TabularSettings(AlgorithmSettings):
    gamma: Fraction = Field(0.99, description="The discount.")

    action_spaces = ("Discrete",)

    @classmethod
    def family_with(cls, architecture: dict[str, Any]) -> str:
        return "time-dependent table" if architecture.get("horizon") else "table"

    @property
    def planned_steps(self) -> int | None:
        """The horizon, if the policy depends on the time."""
        return None

    def engine_summary(self, task: TaskFacts) -> str:
        return "not used, since a table has no network"

    def problems(self, task: TaskFacts, steps: int) -> Iterator[SettingError]:
        if obstacle := self._space_obstacle(task):
            yield SettingError("name", f"{self.name} keeps a table of the states, and {task.settings.title} {obstacle}")
        else:
            yield from self.table_problems(task)

    def table_problems(self, task: TaskFacts) -> Iterator[SettingError]:
        """Those that remain on a task whose states fit a table."""
        yield from ()

    def _space_obstacle(self, task: TaskFacts) -> str | None:
        if any(part.kind == "Box" for part in task.observations.parts.values()):
            return "has continuous observations. Add the wrapper DiscretizeObservation, or use dqn or ppo."
        if task.actions.kind != "Discrete":
            return f"has {task.actions.kind} actions."
        dimensions = task.observations.frame_stack * sum(part.shape[0] for part in task.observations.parts.values())
        if dimensions > _MOST_DIMENSIONS:
            return f"has observations of {dimensions:,} entries. The limit is {_MOST_DIMENSIONS}."
        if (entries := Numbering(task.observations.space()).count * int(task.actions.raw.n)) > MOST_ENTRIES:
            size = f"{entries:,}" if entries < 10**15 else f"about 1e{log10(entries):.0f}"
            return f"has {size} pairs of state and action. The limit is {MOST_ENTRIES:,}. Use dqn or ppo."
        return None
