"""Finds the task's observations among the arrays of an .npz or HDF5 file."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from rlcli.demonstrations.recording import BadFile, Column, Rows
from rlcli.environments.formats import PLAIN, ObservationFormat, Part
from rlcli.errors import SettingError, suggest


def column(place: str, name: str, member: Any) -> Column:
    if not getattr(member, "shape", None):
        raise BadFile(place, f"`{name}` must be an array with a row for each step.")
    return Column(name, member)


def observation_columns(
    place: str, name: str, member: Any, observations: ObservationFormat, joined_keys: Sequence[str]
) -> dict[str, Column]:
    if not isinstance(member, Mapping):
        if joined_keys:
            raise SettingError("observation_keys", f"{place}: `{name}` is one array, so it has no keys to join.")
        if observations.keyed:
            wanted = ", ".join(f"`{name}/{key}`" for key in observations.parts)
            raise BadFile(place, f"`{name}` is one array, but the task's observations have parts. Store {wanted}.")
        return {PLAIN: _decoded(place, column(place, name, member), observations.parts[PLAIN])}
    if observations.keyed:
        # Minari numbers the members of a Tuple in its own way.
        stored = {key.replace("_index_", f"{PLAIN}_"): key for key in member}
        return {
            key: _decoded(place, _find(place, name, member, stored.get(key, key), "path"), part)
            for key, part in observations.parts.items()
        }
    if not joined_keys and len(member) != 1:
        raise SettingError(
            "observation_keys",
            f"{place}: `{name}` has the keys {', '.join(member)}, but the task's observation is one array. "
            "List the keys that make it up, in order, as `observation_keys`.",
        )
    pieces = [_find(place, name, member, key, "observation_keys") for key in joined_keys or member]
    if len(pieces) == 1:
        return {PLAIN: _decoded(place, pieces[0], observations.parts[PLAIN])}
    if len(set(map(len, pieces))) > 1:
        counts = ", ".join(f"`{piece.name}` has {len(piece):,}" for piece in pieces)
        raise BadFile(place, f"the numbers of rows differ: {counts}.")
    return {PLAIN: Column(f"{name}/({', '.join(joined_keys)})", _Joined([piece.rows for piece in pieces]))}


def _find(place: str, name: str, member: Any, path: str, setting: str) -> Column:
    for key in path.split("/"):
        choices = member if isinstance(member, Mapping) else {}
        if key not in choices:
            raise SettingError(setting, f"{place}: `{name}` has no key `{key}`.{suggest(key, choices)}")
        name, member = f"{name}/{key}", member[key]
    return column(place, name, member)


def _decoded(place: str, stored: Column, part: Part) -> Column:
    """Minari stores a JPEG file in each row, as a ragged array unless all happen to be equally long."""
    dtype, row = getattr(stored.rows, "dtype", None), stored.rows.shape[1:]
    ragged, even = dtype == np.object_ and not row, dtype == np.uint8 and len(row) == 1
    if part.is_image and (ragged or (even and row[0] != prod(part.raw.shape))):
        return Column(stored.name, _Jpegs(place, stored, (len(stored), *part.raw.shape)))
    return stored


@dataclass
class _Joined:
    pieces: list[Rows]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pieces[0].shape[0], sum(prod(piece.shape[1:]) for piece in self.pieces)

    def __getitem__(self, rows: slice) -> np.ndarray:
        blocks = [piece[rows] for piece in self.pieces]
        return np.hstack([block.reshape(len(block), -1) for block in blocks])


@dataclass
class _Jpegs:
    place: str
    stored: Column
    shape: tuple[int, ...]

    def __getitem__(self, rows: slice) -> np.ndarray:
        return np.stack([self._image(row, data) for row, data in enumerate(self.stored.rows[rows], rows.start)])

    def _image(self, row: int, data: np.ndarray) -> np.ndarray:
        from PIL import Image

        place, name, wanted = f"{self.place}, row {row}", self.stored.name, self.shape[1:]
        try:
            image = np.asarray(Image.open(io.BytesIO(bytes(data)), formats=["JPEG"]))
        except (OSError, Image.DecompressionBombError):
            raise BadFile(place, f"`{name}` is neither an image of shape {wanted} nor a whole JPEG file.") from None
        if image.shape != wanted:
            raise BadFile(place, f"`{name}` is an image of shape {image.shape}, but the task's is {wanted}.")
        return image
