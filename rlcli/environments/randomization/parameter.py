"""Something of one environment that can vary."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlcli.errors import SettingError, listing

Rows = np.ndarray


@dataclass
class Parameter:
    # What an element is, for messages.
    noun: str
    # The names that each element answers to, its own first. One with none only follows others.
    elements: Sequence[Sequence[str]]
    # A row for each element.
    nominal: np.ndarray
    write: Callable[[np.ndarray], None]
    # The elements that an entry without `names` varies. Default: all.
    usual: Rows | None = None
    # A value must lie within these, and with `positive` above 0. Each may differ between the elements.
    least: Any = -np.inf
    most: Any = np.inf
    positive: Any = False
    whole: bool = False
    together: bool = False
    # Parameters of one group write to the same place, and so are all written when one is.
    group: str = ""
    # Readies the elements that will vary, given their greatest values. Raises SettingError if they cannot.
    prepare: Callable[[Rows, np.ndarray], None] = lambda rows, greatest: None
    # For each further element that must change with these: whether it follows each of them.
    followers: Callable[[Rows], tuple[Rows, np.ndarray]] | None = None

    def __post_init__(self) -> None:
        if self.nominal.ndim == 1:
            self.nominal = self.nominal[:, None]

    def select(self, patterns: list[str] | None) -> Rows:
        named = np.flatnonzero([bool(names) for names in self.elements])
        if not len(named):
            raise SettingError("parameter", f"this task has no {self.noun}.")
        if patterns is None:
            return self.usual if self.usual is not None and len(self.usual) else named
        return np.unique(np.concatenate([matching(pattern, self.elements, self.noun, "names") for pattern in patterns]))


def matching(pattern: str, elements: Sequence[Sequence[str]], noun: str, key: str) -> Rows:
    """The elements of which a whole name matches, or else is the very text."""
    for test in (re.compile(pattern).fullmatch, pattern.__eq__):
        if rows := [row for row, names in enumerate(elements) if any(map(test, names))]:
            return np.array(rows)
    # A name that several elements share, as a body's does, is of more use than their numbers.
    known = dict.fromkeys(name for names in elements for name in names)
    shown = [name for name in known if not re.fullmatch(r"\d+|.*\[\d+\]", name)] or list(known)
    raise SettingError(key, f"no {noun} is called {pattern}.{listing(pattern, shown)}")
