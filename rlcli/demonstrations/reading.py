"""Reads the demonstrations that `path` or `minari` names."""

import zlib
from collections.abc import Generator, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from rlcli.demonstrations import layouts
from rlcli.demonstrations.assembly import Assembly
from rlcli.demonstrations.episodes import Demonstrations
from rlcli.demonstrations.joining import Joiner
from rlcli.demonstrations.logs import Logs
from rlcli.demonstrations.npz import open_npz
from rlcli.demonstrations.recording import BadFile, Recording
from rlcli.demonstrations.sources import FORMATS, source_files, source_key, source_path
from rlcli.environments.facts import TaskFacts
from rlcli.environments.formats import Part
from rlcli.errors import SettingError, describe
from rlcli.recipe.demonstrations import DemonstrationSettings

__all__ = ["read_demonstrations", "source_files", "source_path"]

# What zipfile, NumPy and h5py raise for a damaged file.
_DAMAGE = (OSError, EOFError, BadZipFile, zlib.error, ValueError, KeyError, RuntimeError)
# Flags are read to the end of a file even if few episodes are wanted. This is the most that they take for a step.
_FLAG_BYTES = 32


def read_demonstrations(
    settings: DemonstrationSettings, task: TaskFacts, *, trust_code: bool, memory: int
) -> Demonstrations:
    """`memory` is the machine's, in bytes."""
    try:
        return _read(source_files(settings), settings, task, trust_code, memory)
    except BadFile as error:
        raise SettingError(source_key(settings), str(error)) from None


def _read(
    files: list[Path], settings: DemonstrationSettings, task: TaskFacts, trust_code: bool, memory: int
) -> Demonstrations:
    source, wanted = source_path(settings), settings.episodes
    reader, joiner = _reader(files[0], settings, task, trust_code), Joiner()
    parts = [*task.observations.parts.values(), Part(task.actions.raw)]
    step_bytes = 4 + sum(prod(part.raw.shape) * np.dtype(part.dtype).itemsize for part in parts)

    def reserve(steps: int, size: int = step_bytes) -> None:
        if 2 * (needed := joiner.steps * step_bytes + steps * size) > memory:
            raise BadFile(
                source,
                f"its {joiner.steps + steps:,} steps would take {needed / 2**30:.3g} GiB, and at most half of this "
                f"machine's {memory / 2**30:.3g} GiB of memory is free for them. Take fewer, with `episodes`.",
            )

    if wanted is None:
        total = 0
        for file in files:
            with _reporting_damage(file):
                total += reader.count_steps(file)
        reserve(total)
    for file in files:
        before = joiner.episodes
        with _reporting_damage(file), closing(reader.recordings(file)) as recordings:
            for recording in recordings:
                reserve(len(recording.actions), step_bytes if settings.split_at_jumps else min(step_bytes, _FLAG_BYTES))
                assembly = Assembly(recording, settings, task, joiner.episodes - before)
                joiner.add(recording.place, assembly.read(wanted and wanted - joiner.episodes, reserve))
                if joiner.episodes == wanted:
                    return joiner.finish(reader.headings)
    if wanted:
        raise SettingError("episodes", f"is {wanted:,}, but {source} holds only {joiner.episodes:,}.")
    return joiner.finish(reader.headings)


@dataclass
class _Archives:
    settings: DemonstrationSettings
    task: TaskFacts
    trust_code: bool
    headings: dict[str, list[str]] = field(default_factory=dict)

    def count_steps(self, file: Path) -> int:
        with self._open(file) as root:
            return layouts.count_steps(str(file), root)

    def recordings(self, file: Path) -> Generator[Recording, None, None]:
        with self._open(file) as root:
            yield from layouts.recordings(str(file), root, self.task.observations, self.settings.observation_keys or ())

    def _open(self, file: Path) -> AbstractContextManager[Mapping[str, Any]]:
        if FORMATS[file.suffix.lower()] == "npz":
            return open_npz(file, self.trust_code)
        from rlcli.demonstrations.hdf5 import open_hdf5

        return open_hdf5(file)


def _reader(file: Path, settings: DemonstrationSettings, task: TaskFacts, trust_code: bool) -> Logs | _Archives:
    if FORMATS[file.suffix.lower()] == "CSV":
        if settings.observation_keys:
            raise SettingError("observation_keys", "is for .npz and HDF5 files. For CSV, set `columns.observations`.")
        return Logs(settings.columns, task)
    if settings.columns:
        raise SettingError("columns", f"is for CSV files, and {file} is not one.")
    if settings.observation_keys and task.observations.keyed:
        raise SettingError("observation_keys", "joins keys into one array, but the task's observations have parts.")
    return _Archives(settings, task, trust_code)


@contextmanager
def _reporting_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise BadFile(file, f"it cannot be read: {error.strerror}.") from None
    except MemoryError:
        raise BadFile(file, "it does not fit in this machine's memory.") from None
    except _DAMAGE as error:
        kind = FORMATS[file.suffix.lower()]
        raise BadFile(file, f"it is cut off, damaged, or not in the {kind} format. {describe(error)}") from None
