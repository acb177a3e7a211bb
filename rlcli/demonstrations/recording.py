"""What every reader gives: named arrays that may still lie in their file, not yet checked or cut into episodes."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from rlcli.errors import SettingError


class BadFile(SettingError):
    def __init__(self, place: object, message: str) -> None:
        super().__init__("path", f"{place}: {message}")


class LazyGroup(Mapping[str, Any]):
    """The members of a file, each of which is opened only when it is asked for."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)

    @abstractmethod
    def open(self, key: str) -> Any: ...

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, key: object) -> bool:
        return key in self._names

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return self.open(key)


class Rows(Protocol):
    """An array whose shape is known at once, and whose rows are read when they are asked for."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> Any: ...


@dataclass(frozen=True)
class Column:
    name: str
    rows: Rows
    # In a table: the heading of each number in a row, and the line of each row.
    headings: Sequence[str] = ()
    lines: np.ndarray | None = None

    def __len__(self) -> int:
        return self.rows.shape[0]


@dataclass(frozen=True)
class Recording:
    """Whole episodes, end to end. Each column has a row for each step, but observations may add final ones."""

    file: str
    observations: dict[str, Column]
    actions: Column
    rewards: Column | None = None
    next_observations: dict[str, Column] | None = None
    terminated: Column | None = None
    truncated: Column | None = None
    # Set at the end of an episode, whatever ended it.
    done: Column | None = None
    # The step after each episode's last, and the episode's name, where the source states them apart from any flag.
    stops: np.ndarray | None = None
    names: Sequence[str] = ()
    # For each step, whether a final observation follows it. None where only the number of observations tells.
    precedes_final: np.ndarray | None = None

    @property
    def place(self) -> str:
        return f"{self.file}, episode {self.names[0]}" if len(self.names) == 1 else self.file
