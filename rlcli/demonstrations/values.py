"""Holds stored numbers against a space, and gives them its shape and type."""

from collections.abc import Callable, Iterator
from math import prod

import numpy as np

from rlcli.demonstrations.recording import BadFile, Column
from rlcli.environments.formats import Part

# Gives the file, episode and row of a row of a column.
Locate = Callable[[Column, int], str]

_BLOCK_VALUES = 2**18
# As a share of the range. It covers a bound that was written with four or five digits.
_ROUNDING = 1e-4


def check_shape(place: str, column: Column, part: Part) -> None:
    """Axes of length 1 and flattened rows are harmless. Any other rearrangement would be a guess."""
    stored, wanted = column.rows.shape[1:], part.raw.shape
    if _squeezed(stored) not in (_squeezed(wanted), (prod(wanted),)):
        raise BadFile(place, f"each row of `{column.name}` has the shape {stored}, but the task's is {wanted}.")


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def check_rows(place: str, column: Column, count: int, counted: str) -> None:
    if len(column) != count:
        raise BadFile(place, f"`{column.name}` has {len(column):,} rows, for {count:,} {counted}.")


def scalars(place: str, column: Column, count: int, counted: str) -> np.ndarray:
    """The whole of a column that must have one number for each of `count` things."""
    check_rows(place, column, count, counted)
    if _squeezed(column.rows.shape[1:]):
        raise BadFile(place, f"`{column.name}` must have one number in each row, not {column.rows.shape[1:]}.")
    return _numbers(place, column, 0, count).reshape(-1)


def _numbers(place: str, column: Column, start: int, stop: int) -> np.ndarray:
    block = np.asarray(column.rows[start:stop])
    if block.dtype.kind not in "biuf":
        raise BadFile(place, f"`{column.name}` must hold real numbers, not {block.dtype.name}.")
    return block


def blocks(
    column: Column, part: Part, count: int, locate: Locate, is_action: bool = False
) -> Iterator[tuple[slice, np.ndarray]]:
    """The first `count` rows, a few at a time, so that wider types in the file cost no memory."""
    height = max(_BLOCK_VALUES // max(prod(part.raw.shape), 1), 1)
    for start in range(0, count, height):
        stop = min(start + height, count)
        stored = _numbers(locate(column, start), column, start, stop).reshape(stop - start, *part.raw.shape)
        with np.errstate(over="ignore", invalid="ignore"):
            block = stored.astype(part.dtype, copy=False)
        for wrong, reason in _faults(stored, block, part, is_action):
            if wrong.any():
                row, *index = map(int, np.unravel_index(wrong.argmax(), wrong.shape))
                low, high = (np.broadcast_to(bound, part.raw.shape)[*index] for bound in bounds(part))
                finding = f"`{_entry(column, part, index)}` is {stored[row, *index]:.7g}"
                raise BadFile(locate(column, start + row), f"{finding}, {reason.format(low=low, high=high)}.")
        if is_action and part.kind == "Box":
            block = block.clip(*(bound.astype(part.dtype) for bound in bounds(part)))
        yield slice(start, stop), block


def bounds(part: Part) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest values, both included."""
    if part.kind == "Box":
        return part.raw.low, part.raw.high
    if part.kind == "MultiBinary":
        return np.zeros(part.raw.shape), np.ones(part.raw.shape)
    choices = part.raw.n if part.kind == "Discrete" else part.raw.nvec
    return np.asarray(part.raw.start), np.asarray(part.raw.start + choices - 1, np.int64)


def _faults(stored: np.ndarray, block: np.ndarray, part: Part, is_action: bool) -> Iterator[tuple[np.ndarray, str]]:
    low, high = bounds(part)
    if part.kind == "Box" and not part.is_image:
        yield ~np.isfinite(block), "which is not a finite float32 number"
        if is_action:
            slack = _ROUNDING * (high - low)
            yield (block < low - slack) | (block > high + slack), "outside the task's range, {low:.7g} to {high:.7g}"
    elif not (part.is_image and stored.dtype == np.uint8):
        wrong = (stored != block) | (block < low) | (block > high)
        yield wrong | (block != np.floor(block)), "but must be a whole number from {low:.0f} to {high:.0f}"


def _entry(column: Column, part: Part, index: list[int]) -> str:
    if column.headings:
        return column.headings[int(np.ravel_multi_index(index, part.raw.shape)) if index else 0]
    return f"{column.name}{index or ''}"
