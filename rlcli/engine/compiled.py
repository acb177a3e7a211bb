"""A torch function that takes and returns NumPy arrays, and is recorded once for each shape of its arguments."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from rlcli.engine.guard import guarded
from rlcli.engine.program import plan
from rlcli.engine.tape import Recorder, UnrecordableError, taping, tensors_in

# A function that meets more shapes than this runs the further ones in torch, so that memory stays bounded.
MOST_SHAPES = 8
_ARRAYS = (np.ndarray, Tensor)


def _as_tensors(value: Any, device: str) -> Any:
    if isinstance(value, dict):
        return {key: _as_tensors(part, device) for key, part in value.items()}
    if value is None:
        return None
    if isinstance(value, Tensor):
        return value.to(device, copy=True, memory_format=torch.contiguous_format)
    array = np.array(value, np.float32 if isinstance(value, float) else None, order="C")
    # Cloned for torch's alignment, on which the last bits of a matrix product can depend.
    return torch.from_numpy(array).to(device, copy=True)


def _as_arrays(results: Any) -> Any:
    return tree_map_only(Tensor, lambda tensor: tensor.numpy(force=True), results)


def _copied(arrays: Any) -> Any:
    if isinstance(arrays, np.ndarray):
        return arrays.copy()
    if isinstance(arrays, Tensor):
        return arrays.numpy(force=True).copy()
    if isinstance(arrays, dict):
        return {key: _copied(part) for key, part in arrays.items()}
    return None if arrays is None else tuple(map(_copied, arrays))


def _form(value: Any) -> Any:
    if value is None:
        return None
    if isinstance(value, _ARRAYS):
        return value.shape, value.dtype
    return tuple([(key, _form(part)) for key, part in value.items()]) if isinstance(value, dict) else type(value)


def in_torch(function: Callable[..., Any], device: str, *arguments: Any) -> Any:
    return _copied(function(*(_as_tensors(argument, device) for argument in arguments)))


class Replay:
    def __init__(self, recorder: Recorder, inputs: list[Any], results: Any, threads: int) -> None:
        self.calls = plan(recorder.steps, tensors_in(results), set(recorder.created), threads)
        self.inputs, self.results = _as_arrays(inputs), _as_arrays(results)
        self.parameters = list(recorder.parameters.values())
        self.addresses = self.current_addresses()

    def current_addresses(self) -> list[int]:
        return list(map(Tensor.data_ptr, self.parameters))

    def __call__(self, *arguments: Any) -> Any:
        for kept, argument in zip(self.inputs, arguments, strict=False):
            if isinstance(kept, dict):
                for key, part in kept.items():
                    part[...] = argument[key]
            elif kept is not None:
                kept[...] = argument
        for call in self.calls:
            call()
        return _copied(self.results)


class Compiled:
    """Each argument is an array, a number, None, or a dict of those; the function is given tensors.

    Only the tensor operations are replayed: Python values that the function reads from elsewhere keep their first
    values. A function that looks at a tensor's value, as `.item()` does, runs in torch, and `obstacle` says why.
    """

    def __init__(self, function: Callable[..., Any], threads: int = 1) -> None:
        self.function, self.threads = function, threads
        self.obstacle: str | None = None
        self._replays: dict[Any, Replay] = {}
        # Every call goes through the same tensors.
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.function, self.threads)

    def __call__(self, *arguments: Any) -> Any:
        form = tuple(map(_form, arguments))
        with self._lock:
            replay = self._replays.get(form)
            # Assigning to a parameter's `data` moves it, which would leave the recording with stale weights.
            if replay is None or replay.addresses != replay.current_addresses():
                replay = self._record(form, arguments)
            if replay is None:
                return in_torch(self.function, "cpu", *arguments)
            if self.threads == 1:
                return replay(*arguments)
            # torch's idle threads would spin on the cores that the graphs' threads need.
            threads = torch.get_num_threads()
            torch.set_num_threads(1)
            try:
                return replay(*arguments)
            finally:
                torch.set_num_threads(threads)

    def _record(self, form: Any, arguments: tuple[Any, ...]) -> Replay | None:
        self._replays.pop(form, None)
        if self.obstacle or len(self._replays) >= MOST_SHAPES:
            return None
        with torch.inference_mode(False):
            inputs = [_as_tensors(argument, "cpu") for argument in arguments]
            try:
                with guarded(), taping() as recorder:
                    results = self.function(*tree_map_only(Tensor, Tensor.detach, inputs))
            except UnrecordableError as obstacle:
                self.obstacle = str(obstacle)
                return None
            self._replays[form] = Replay(recorder, inputs, results, self.threads)
        return self._replays[form]
