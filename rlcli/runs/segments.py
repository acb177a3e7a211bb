"""Saves a replay buffer in pieces, so that each checkpoint writes only the rows that are new."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from rlcli import files
from rlcli.algorithms.learner import Ring
from rlcli.errors import InputError
from rlcli.runs.checkpoints import Segment

# Bounds the memory that saving and loading take beside the buffer itself.
_SEGMENT_BYTES = 128 * 2**20


def save_ring(folder: Path, ring: Ring, saved: list[Segment], label: str) -> list[Segment]:
    """Returns the segments that now make up the ring."""
    oldest, stored = max(ring.added - ring.capacity, 0), saved[-1].stop if saved else 0
    segments = [segment for segment in saved if segment.stop > oldest]
    if ring.added == stored:
        return segments
    folder.mkdir(parents=True, exist_ok=True)
    rows_per_file = max(_SEGMENT_BYTES // sum(array[0].nbytes for array in ring.arrays.values()), 1)
    # One row of overlap: a learner marks its last row when it has to abandon the episodes in progress.
    for start in range(max(stored - 1, oldest), ring.added, rows_per_file):
        stop = min(start + rows_per_file, ring.added)
        segments.append(Segment(file=f"{label}-{start}-{stop}.safetensors", start=start, stop=stop))
        rows = np.arange(start, stop) % ring.capacity
        with files.replacing(folder / segments[-1].file) as temporary:
            temporary.write_bytes(save({name: array[rows] for name, array in ring.arrays.items()}))
    return segments


def load_ring(folder: Path, ring: Ring, segments: list[Segment]) -> None:
    for segment in segments:
        path = folder / Path(segment.file).name
        try:
            for name, values in load_file(path).items():
                if name not in ring.arrays:
                    ring.arrays[name] = np.zeros((ring.capacity, *values.shape[1:]), values.dtype)
                ring.arrays[name][np.arange(segment.start, segment.stop) % ring.capacity] = values
        except (OSError, SafetensorError, ValueError) as error:
            raise InputError(f"{path}, a part of the replay buffer, is missing or damaged.") from error


def delete_unused(folder: Path, segments: list[Segment]) -> None:
    used = {segment.file for segment in segments}
    for path in list(folder.glob("*.safetensors")):
        if path.name not in used:
            path.unlink()
