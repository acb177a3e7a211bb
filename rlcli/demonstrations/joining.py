"""Lays the episodes of many recordings end to end, without holding them all twice."""

import numpy as np

from rlcli.demonstrations.episodes import Demonstrations
from rlcli.demonstrations.recording import BadFile


class _Growing:
    """Resizing in place lets the system move pages, where concatenating would copy them."""

    def __init__(self, first: np.ndarray) -> None:
        self.array, self.used = np.require(first, requirements=["OWNDATA", "C"]), len(first)

    def add(self, rows: np.ndarray) -> None:
        start, self.used = self.used, self.used + len(rows)
        if self.used > len(self.array):
            self._resize(max(self.used, start + start // 8))
        self.array[start : self.used] = rows

    def finish(self) -> np.ndarray:
        self._resize(self.used)
        return self.array

    def _resize(self, rows: int) -> None:
        self.array.resize((rows, *self.array.shape[1:]), refcheck=False)


class Joiner:
    """Takes over the arrays that it is given: nothing else may use them afterwards."""

    def __init__(self) -> None:
        self.steps = self.episodes = 0
        self._arrays: dict[tuple[str, str], _Growing] = {}
        self._endings_known = True

    def add(self, place: str, piece: Demonstrations) -> None:
        if self.steps and (piece.rewards is not None) != (("rewards", "") in self._arrays):
            held = "no rewards" if piece.rewards is None else "rewards"
            raise BadFile(place, f"it has {held}, unlike the episodes before it. All or none must have them.")
        self.steps, self.episodes = self.steps + len(piece.actions), self.episodes + len(piece.lengths)
        self._endings_known &= piece.terminated is not None
        for field, value in vars(piece).items():
            for key, array in value.items() if isinstance(value, dict) else [("", value)]:
                if array is None:
                    continue
                if (field, key) in self._arrays:
                    self._arrays[field, key].add(array)
                else:
                    self._arrays[field, key] = _Growing(array)

    def finish(self, headings: dict[str, list[str]]) -> Demonstrations:
        arrays = {name: growing.finish() for name, growing in self._arrays.items()}
        keys = [key for field, key in arrays if field == "observations"]
        return Demonstrations(
            observations={key: arrays["observations", key] for key in keys},
            actions=arrays["actions", ""],
            rewards=arrays.get(("rewards", "")),
            lengths=arrays["lengths", ""],
            final_observations={key: arrays["final_observations", key] for key in keys},
            has_final=arrays["has_final", ""],
            terminated=arrays["terminated", ""] if self._endings_known else None,
            headings=headings,
        )
