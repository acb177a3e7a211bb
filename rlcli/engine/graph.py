"""A run of steps as one ONNX graph, which reads and writes the recorded tensors' own memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
import onnxruntime
import torch
from numpy.lib.stride_tricks import as_strided
from torch import Tensor

from rlcli.engine import messages
from rlcli.engine.messages import TYPES
from rlcli.engine.tape import storage


def _in_memory_order(tensor: Tensor) -> tuple[Tensor, list[int]]:
    """The tensor with its axes sorted as they lie in memory, and the permutation that undoes that."""
    if tensor.is_contiguous():
        return tensor, list(range(tensor.ndim))
    order = sorted(range(tensor.ndim), key=tensor.stride().__getitem__, reverse=True)
    return tensor.permute(order), np.argsort(order).tolist()


def fills_storage(tensor: Tensor) -> bool:
    return _in_memory_order(tensor)[0].is_contiguous() and tensor.nbytes == tensor.untyped_storage().nbytes()


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: dict[str, Tensor] = {}
        # For each storage that is computed here: its value's name, and a contiguous tensor that fills it.
        self.computed: dict[int, tuple[str, Tensor]] = {}
        # By the name of a vector that is other storages end to end: their entries above.
        self._joins: dict[str, list[tuple[str, Tensor]]] = {}

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"n{len(self.nodes)}"
        self.nodes.append(messages.node(operator, inputs, name, attributes))
        return name

    def constant(self, value: Any, dtype: torch.dtype = torch.int64) -> str:
        name = f"c{len(self.constants)}"
        with np.errstate(over="ignore"):
            self.constants.append(messages.constant(name, np.asarray(value, _numpy_type(dtype)), dtype))
        return name

    def reshaped(self, name: str, shape: Sequence[int]) -> str:
        return self.node("Reshape", name, self.constant(shape))

    def read(self, value: Any, dtype: torch.dtype | None = None, *, broadcast: bool = True) -> str:
        """A number, or any view of any tensor. Without `broadcast`, an expanded axis keeps the size 1."""
        if not isinstance(value, Tensor):
            return self.constant(value, dtype or torch.float32)
        compact = value[tuple(slice(None) if stride else slice(1) for stride in value.stride())]
        name = self._view(compact)
        if dtype and dtype != value.dtype:
            name = self.node("Cast", name, to=TYPES[dtype])
        if broadcast and compact.shape != value.shape:
            name = self.node("Expand", name, self.constant(value.shape))
        return name

    def _view(self, view: Tensor) -> str:
        ordered, undo = _in_memory_order(view)
        if storage(view) in self.computed and fills_storage(view):
            name, whole = self.computed[storage(view)]
            name = name if whole.shape == ordered.shape else self.reshaped(name, ordered.shape)
        elif storage(view) not in self.computed and ordered.is_contiguous():
            name = self._input(ordered)
        else:
            name = self._part(ordered)
        return name if undo == sorted(undo) else self.node("Transpose", name, perm=undo)

    def _part(self, view: Tensor) -> str:
        """A view that leaves out some of its storage."""
        size, offset = view.untyped_storage().nbytes() // view.itemsize, int(view.storage_offset())
        whole = self._view(view.as_strided([size], [1], 0))
        lengths, strides = [*view.squeeze().shape, 1], [size, *view.squeeze().stride(), 1]
        grid = [outer // inner for outer, inner in pairwise(strides)]
        if prod(grid) == size:
            starts = np.array(np.unravel_index(offset, grid))
            if (starts + lengths <= grid).all():
                bounds = self.constant(starts), self.constant(starts + lengths)
                return self.reshaped(self.node("Slice", self.reshaped(whole, grid), *bounds), view.shape)
        # Right for any strides, but several times as slow.
        places = np.arange(offset, size)
        steps = [stride * places.itemsize for stride in view.stride()]
        return self.node("Gather", whole, self.constant(as_strided(places, view.shape, steps)))

    def _input(self, tensor: Tensor) -> str:
        name = f"{tensor.data_ptr()} {tensor.dtype} {tensor.shape}"
        self.inputs[name] = tensor
        return name

    def write(self, tensor: Tensor, name: str) -> None:
        ordered, undo = _in_memory_order(tensor)
        if undo != sorted(undo):
            name = self.node("Transpose", name, perm=np.argsort(undo).tolist())
        self.computed[storage(tensor)] = name, ordered

    def note_join(self, name: str, parts: Sequence[Tensor]) -> None:
        if all(x.ndim == 1 and storage(x) in self.computed and fills_storage(x) for x in parts):
            self._joins[name] = [self.computed[storage(x)] for x in parts]

    def _destinations(self, name: str, whole: Tensor) -> Iterator[tuple[str, Tensor]]:
        """The parts of a joined vector, such as a gradient, are computed straight into their places."""
        parts = self._joins.get(name, [(name, whole)])
        places = whole.view(-1).split([like.numel() for _, like in parts])
        for (part, like), place in zip(parts, places, strict=True):
            yield self.node("Identity", part), place.view(like.shape)

    def _nodes_behind(self, names: Iterable[str]) -> list[Any]:
        wanted, nodes = set(names), []
        for node in reversed(self.nodes):
            if node.output[0] in wanted:
                wanted.update(node.input)
                nodes.append(node)
        return nodes[::-1]

    def runner(self, needed: set[int], threads: int) -> Callable[[], None]:
        """Computes the `needed` storages into their memory. The other values never leave ONNX Runtime."""
        kept = [value for key, value in self.computed.items() if key in needed]
        outputs = dict(pair for value in kept for pair in self._destinations(*value))
        nodes = self._nodes_behind(outputs)
        read = {name for node in nodes for name in node.input}
        inputs = {name: tensor for name, tensor in self.inputs.items() if name in read}
        model = messages.model(nodes, self.constants, inputs, outputs)
        session = onnxruntime.InferenceSession(model, _options(threads), ["CPUExecutionProvider"])
        binding = session.io_binding()
        for bind, side in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
            for name, tensor in side.items():
                bind(name, "cpu", 0, _numpy_type(tensor.dtype), tuple(tensor.shape), tensor.data_ptr())
        # The Python method around this one takes as long as a small network does.
        run: Any = partial(session._sess.run_with_iobinding, binding._iobinding, None)
        # The binding holds only addresses.
        run.keeps = [session, binding, *inputs.values(), *outputs.values()]
        return run


def _numpy_type(dtype: torch.dtype) -> Any:
    return np.dtype(str(dtype).removeprefix("torch."))


def _options(threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    options.use_deterministic_compute = True
    # Each graph has threads of its own. They stay awake through an optimizer's step, and then leave the cores free.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "300")
    return options
