"""Divides a graph's steps by the rows of their batch, so that two cores each keep their own activations.

Sharing each matrix product instead moves every activation between the cores' caches, which costs most of the gain.
"""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from rlcli.engine.tape import Step, storage, tensors_in

# With fewer, adding the halves' gradients costs what the second core saves.
_LEAST_ROWS = 128
_PRODUCTS = ("mm", "addmm", "bmm")
_BY_ELEMENT = ("_to_copy", "masked_fill.Scalar", "masked_fill_.Scalar", "threshold_backward")

# For each tensor argument that is divided, the axis along which it is.
Axes = dict[str, int]


def _by_rows(step: Step, arguments: dict[str, Any]) -> Axes:
    """How a half of the result's rows follows from halves of the arguments. Empty if it does not."""
    result, tensors = step.writes[0], {name: found for name, x in arguments.items() if (found := tensors_in(x))}
    if not result.ndim or len(result) < 2 or not result.is_contiguous():
        return {}
    if step.name in ("mm", "addmm"):
        del tensors["mat2"]
        tensors = {
            name: found
            for name, found in tensors.items()
            if name != "self" or step.name == "mm" or _spans(found, result)
        }
    elif step.name in _BY_ELEMENT or torch.Tag.pointwise in step.function.tags:  # type: ignore[attr-defined]
        tensors = {name: found for name, found in tensors.items() if _spans(found, result)}
    elif step.name != "bmm":
        dim = arguments.get("dim")
        dims = [dim] if isinstance(dim, int) else dim
        if not dims or any(axis % max(step.reads[0].ndim, 1) == 0 for axis in dims):
            return {}
    fits = all(len(x) == len(result) for found in tensors.values() for x in found)
    return dict.fromkeys(tensors, 0) if fits else {}


def _spans(found: list[Tensor], result: Tensor) -> bool:
    """Whether an operand has the result's rows, and is not broadcast over them."""
    return found[0].ndim == result.ndim and len(found[0]) == len(result)


def _bounds(rows: int) -> tuple[tuple[int, int], ...]:
    return (0, rows // 2), (rows // 2, rows)


class Halves:
    """Steps for two graphs that run side by side, and the `rest` for a third that follows them.

    A step that reads nothing divided is in all three, and each graph drops what it does not use.
    """

    def __init__(self, steps: list[Step]) -> None:
        self.sides: tuple[list[Step], ...] = ([], [])
        self.rest: list[Step] = []
        # By each divided storage, its halves: storages of their own, on the same memory.
        self._parts: dict[int, list[Tensor]] = {}
        self._summands: set[int] = set()
        self._late: set[int] = set()
        self._read_late: set[int] = set()
        self.possible = all(map(self._add, steps))

    def outputs(self, needed: set[int]) -> set[int]:
        """What the two sides must leave in memory, if the undivided graph would leave `needed`."""
        wanted = (needed | self._read_late) & self._parts.keys()
        return self._summands | {storage(part) for key in wanted for part in self._parts[key]}

    def _add(self, step: Step) -> bool:
        read, written = {storage(x) for x in step.reads}, storage(step.writes[0])
        late, divided = bool(read & self._late), bool(read & self._parts.keys())
        if step.changes and written in self._parts:
            # The rest sees a divided value only as it ends up.
            return not late and written not in self._read_late and self._divide_rows(step)
        starts = step.name in _PRODUCTS and len(step.writes[0]) >= _LEAST_ROWS
        if not late and not step.changes and (divided or starts) and self._divide_rows(step):
            return True
        if not late and divided and step.name == "mm" and self._divide_sum(step):
            return True
        self.rest.append(step)
        if late or divided:
            self._late.add(written)
            self._read_late |= read
        else:
            for side in self.sides:
                side.append(step)
        return True

    def _divide_rows(self, step: Step) -> bool:
        axes, result = _by_rows(step, step.named_arguments()), step.writes[0]
        if not axes or not (halves := self._halved_arguments(step, axes)):
            return False
        if step.changes:
            results = [half["self"] for half in halves]
        else:
            results = [torch.from_numpy(result.numpy()[slice(*bounds)]) for bounds in _bounds(len(result))]
            self._parts[storage(result)] = results
        self._share(step, halves, results)
        return True

    def _divide_sum(self, step: Step) -> bool:
        """A product that sums over the rows, as each weight's gradient does."""
        if not (halves := self._halved_arguments(step, {"self": 1, "mat2": 0})):
            return False
        summands = [torch.empty_like(step.results[0]) for _ in halves]
        self._share(step, halves, summands)
        self.rest.append(Step("add.Tensor", torch.ops.aten.add.Tensor, (*summands,), {}, summands, [], step.results))
        self._summands |= set(map(storage, summands))
        self._late.add(storage(step.results[0]))
        return True

    def _share(self, step: Step, halves: list[dict[str, Any]], results: list[Tensor]) -> None:
        for side, half, result in zip(self.sides, halves, results, strict=True):
            side.append(
                replace(step, arguments=(), keywords=half, reads=tensors_in(half), changes=[], results=[result])
            )

    def _halved_arguments(self, step: Step, axes: Axes) -> list[dict[str, Any]]:
        """Empty if a divided value is not read by its rows."""
        arguments = step.named_arguments()
        if not all(
            self._is_within_rows(x, axes.get(name)) for name, value in arguments.items() for x in tensors_in(value)
        ):
            return []
        return [arguments | {name: self._half(arguments[name], axes[name], side) for name in axes} for side in (0, 1)]

    def _is_within_rows(self, view: Tensor, axis: int | None) -> bool:
        if not (parts := self._parts.get(storage(view))):
            return True
        if axis is None:
            return False
        rows, width = sum(map(len, parts)), parts[0][0].numel()
        others = [(size - 1) * stride for size, stride in zip(view.shape, view.stride(), strict=True)]
        del others[axis]
        return (view.shape[axis], view.stride(axis)) == (rows, width) and view.storage_offset() + sum(others) < width

    def _half(self, argument: Any, axis: int, side: int) -> Any:
        def halved(view: Tensor) -> Tensor:
            start, stop = _bounds(view.shape[axis])[side]
            half = view.narrow(axis, start, stop - start)
            if parts := self._parts.get(storage(view)):
                return parts[side].as_strided(half.shape, view.stride(), view.storage_offset())
            return half

        return tree_map_only(Tensor, halved, argument)
