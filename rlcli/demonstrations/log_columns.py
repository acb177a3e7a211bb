"""Which columns of a CSV log hold what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from rlcli.demonstrations.sources import natural_order
from rlcli.demonstrations.tables import Table, plain
from rlcli.environments.facts import TaskFacts
from rlcli.environments.formats import PLAIN
from rlcli.errors import SettingError, suggest
from rlcli.recipe.demonstrations import Columns

# A setting of `columns`, and the part of the observation, if it is one.
Role = tuple[str, str]

_USUAL_NAMES = {
    "reward": ("reward", "rewards"),
    "episode": ("episode", "episode_id", "episode_index"),
    "step": ("step",),
    "terminated": ("terminated", "termination", "terminations", "terminal", "terminals"),
    "truncated": ("truncated", "truncation", "truncations", "timeout", "timeouts"),
    "done": ("done", "dones"),
}


@dataclass(frozen=True)
class _Want:
    patterns: Sequence[str]
    size: int = 1
    required: bool = True


def _matches(pattern: str, names: Sequence[str]) -> list[str]:
    if plain(pattern) in names:
        return [plain(pattern)]
    expression = re.compile(".*".join(map(re.escape, plain(pattern).split("*"))))
    return [name for name in names if name and expression.fullmatch(name)]


def _listed(patterns: str | Sequence[str]) -> Sequence[str]:
    return [patterns] if isinstance(patterns, str) else patterns


def _refuse_repeats(table: Table, found: dict[Role, list[int]]) -> None:
    """Two parts of an observation may hold the same, as a position and an achieved goal do."""
    taken: dict[int, Role] = {}
    for role in (role for role in found if role[0] in ("observations", "next_observations", "actions")):
        for index in found[role]:
            if index in taken and (taken[index] == role or "actions" in (taken[index][0], role[0])):
                uses = " and ".join(dict.fromkeys((taken[index][0], role[0])))
                message = f"{table.path}: the column {table.headings[index]} is taken twice, for {uses}."
                raise SettingError(f"columns.{role[0]}", message)
            taken[index] = role


class ColumnFinder:
    def __init__(self, columns: Columns, task: TaskFacts) -> None:
        self.wants: dict[Role, _Want] = {}
        observations = task.observations
        for setting, prefix in (("observations", ""), ("next_observations", "next_")):
            given = getattr(columns, setting)
            if given is None and prefix and columns.observations is not None:
                continue
            if given is None:
                patterns = {key: f"{prefix}{key}*" for key in observations.parts}
            else:
                patterns = given if isinstance(given, dict) else {PLAIN: given}
            if patterns.keys() != observations.parts.keys():
                parts = f"a mapping with the columns of each of the task's keys: {', '.join(observations.parts)}"
                one = "a list of columns, since the task's observation is one array"
                raise SettingError(f"columns.{setting}", f"must be {parts if observations.keyed else one}.")
            for key, part in observations.parts.items():
                required = given is not None or not prefix
                self.wants[setting, key] = _Want(_listed(patterns[key]), prod(part.raw.shape), required)
        self.wants["actions", ""] = _Want(_listed(columns.actions or "act*"), prod(task.actions.raw.shape))
        named = {plain(pattern) for want in self.wants.values() for pattern in want.patterns}
        named |= {plain(name) for setting in _USUAL_NAMES if (name := getattr(columns, setting))}
        for setting, usual in _USUAL_NAMES.items():
            name, unclaimed = getattr(columns, setting), [name for name in usual if name not in named]
            self.wants[setting, ""] = _Want([name]) if name else _Want(unclaimed, required=False)
        self._first_seen: dict[str, int] = {}

    def recognized(self, names: list[str]) -> int:
        return len({name for want in self.wants.values() for text in want.patterns for name in _matches(text, names)})

    def find(self, table: Table) -> dict[Role, list[int]]:
        """The indices of the columns of each role that the table has."""
        found = {role: indices for role, want in self.wants.items() if (indices := self._indices(table, role, want))}
        keys = {key for setting, key in found if setting == "observations"}
        if missing := keys - ({key for setting, key in found if setting == "next_observations"} or keys):
            message = f"{table.path} has next observations, but none for {', '.join(sorted(missing))}."
            raise SettingError("columns.next_observations", message)
        _refuse_repeats(table, found)
        return found

    def _indices(self, table: Table, role: Role, want: _Want) -> list[int]:
        setting, key = role
        place, indices = f"{table.path}, line {table.header_line}", []
        for pattern in want.patterns:
            names = self._ordered(_matches(pattern, table.names))
            if want.required and not names:
                hint = suggest(pattern, table.headings) or f" It starts with {', '.join(table.headings[:10])}."
                raise SettingError(f"columns.{setting}", f"{place}: the header has no column `{pattern}`.{hint}")
            indices += [table.require_unique(table.names.index(name)) for name in names]
        if indices and len(indices) != want.size:
            headings = ", ".join(table.headings[index] for index in indices[:30])
            what = f"`{key}`" if key not in ("", PLAIN) else setting
            raise SettingError(
                f"columns.{setting}",
                f"{place}: the columns found for {what} are {headings}, but the task needs {want.size}. "
                f"Name them in `columns.{setting}`.",
            )
        return indices

    def _ordered(self, names: list[str]) -> list[str]:
        """Numbered columns go by their numbers. Others keep the order of the first file, whatever later ones do."""
        if len({re.sub(r"\d+", "", name) for name in names}) == 1:
            return sorted(names, key=natural_order)
        return sorted(names, key=lambda name: self._first_seen.setdefault(name, len(self._first_seen)))
