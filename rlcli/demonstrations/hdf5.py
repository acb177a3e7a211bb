"""An HDF5 file as a tree of arrays, none of which may lie in another file."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from rlcli.demonstrations.recording import BadFile, LazyGroup


@contextmanager
def open_hdf5(path: Path) -> Iterator[Mapping[str, Any]]:
    # Read-only and network file systems often cannot lock.
    with h5py.File(path, "r", locking="best-effort") as file:
        yield _Group(file, path)


class _Group(LazyGroup):
    def __init__(self, group: h5py.Group, path: Path) -> None:
        self.group, self.path = group, path
        super().__init__(name for name in group if isinstance(name, str))

    def open(self, key: str) -> Any:
        # A soft link can lead through an external one.
        if not isinstance(self.group.get(key, getlink=True), h5py.HardLink):
            raise self._refusal(key, "is a link, and links are not followed")
        member = self.group[key]
        if isinstance(member, h5py.Group):
            return _Group(member, self.path)
        if isinstance(member, h5py.Dataset) and (member.is_virtual or member.external):
            raise self._refusal(key, "is stored in other files, which are not opened")
        return member

    def _refusal(self, key: str, reason: str) -> BadFile:
        name = f"{self.group.name}/{key}".lstrip("/")
        return BadFile(self.path, f"`{name}` {reason}. Save a copy that holds the data itself.")
