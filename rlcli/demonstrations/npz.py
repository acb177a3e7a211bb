"""An .npz file as a tree of arrays. Unlike `numpy.load`, it reads a block of rows at a time."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from rlcli.demonstrations.recording import BadFile, LazyGroup
from rlcli.errors import describe


@contextmanager
def open_npz(path: Path, trust_code: bool) -> Iterator[Mapping[str, Any]]:
    with zipfile.ZipFile(path) as archive:
        yield _Group(archive, "", trust_code)


class _Streamed:
    def __init__(self, member: IO[bytes], shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.member, self.shape, self.dtype = member, shape, dtype
        self.offset, self.row_bytes = member.tell(), prod(shape[1:]) * dtype.itemsize

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(self.shape[0])
        self.member.seek(self.offset + start * self.row_bytes)
        content = self.member.read((stop - start) * self.row_bytes)
        return np.frombuffer(content, self.dtype).reshape(stop - start, *self.shape[1:])


class _Whole:
    """An array in Fortran order, as pandas gives them, whose rows are scattered over the whole member."""

    def __init__(self, member: IO[bytes], shape: tuple[int, ...]) -> None:
        self.member, self.shape = member, shape
        self.array: np.ndarray | None = None

    def __getitem__(self, rows: slice) -> np.ndarray:
        if self.array is None:
            self.member.seek(0)
            self.array = npy.read_array(self.member, allow_pickle=False)
        return self.array[rows]


class _Group(LazyGroup):
    def __init__(self, archive: zipfile.ZipFile, prefix: str, trust_code: bool) -> None:
        self.archive, self.prefix, self.trust_code = archive, prefix, trust_code
        self.members = [name for name in archive.namelist() if name.startswith(prefix) and name.endswith(".npy")]
        super().__init__(name[len(prefix) : -len(".npy")].split("/")[0] for name in self.members)

    def open(self, key: str) -> Any:
        name = self.prefix + key
        if f"{name}.npy" not in self.members:
            return _Group(self.archive, f"{name}/", self.trust_code)
        member = self.archive.open(f"{name}.npy")
        read_header = npy.read_array_header_1_0 if npy.read_magic(member) == (1, 0) else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(member)
        if dtype.hasobject:
            return self._unpickled(name, member)
        if member.tell() + prod(shape) * dtype.itemsize > self.archive.getinfo(f"{name}.npy").file_size:
            raise BadFile(self.archive.filename, f"`{name}` is cut off before the end of its shape, {shape}.")
        return _Whole(member, shape) if fortran_order else _Streamed(member, shape, dtype)

    def _unpickled(self, name: str, member: IO[bytes]) -> Any:
        if not self.trust_code:
            raise BadFile(
                self.archive.filename,
                f"`{name}` is a pickle, and reading one can run any code. If you trust the file, pass --trust-code.",
            )
        member.seek(0)
        try:
            return _as_arrays(npy.read_array(member, allow_pickle=True).tolist())
        except Exception as error:
            message = f"the pickle `{name}` does not give an array with a row for each step. {describe(error)}"
            raise BadFile(self.archive.filename, message) from None


def _as_arrays(value: Any) -> Any:
    """Dict observations are pickled as a dict of arrays, or as one dict for each step."""
    if isinstance(value, list) and value and isinstance(value[0], Mapping):
        value = {key: [step[key] for step in value] for key in value[0]}
    if isinstance(value, Mapping):
        return {str(key): _as_arrays(member) for key, member in value.items()}
    return np.array(value)
