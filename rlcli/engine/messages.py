"""ONNX's protocol buffers, without the rest of that package, which takes most of a second to import."""

from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

import numpy as np
import torch

_OPSET, _IR_VERSION = 21, 10


def _load() -> Any:
    package: Any = find_spec("onnx")
    spec: Any = PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


_onnx = _load()
TYPES: dict[torch.dtype, int] = {
    torch.float32: _onnx.TensorProto.FLOAT,
    torch.float64: _onnx.TensorProto.DOUBLE,
    torch.int64: _onnx.TensorProto.INT64,
    torch.int32: _onnx.TensorProto.INT32,
    torch.int8: _onnx.TensorProto.INT8,
    torch.uint8: _onnx.TensorProto.UINT8,
    torch.bool: _onnx.TensorProto.BOOL,
}
_ATTRIBUTES = {int: ("i", "INT"), float: ("f", "FLOAT"), str: ("s", "STRING"), list: ("ints", "INTS")}


def node(operator: str, inputs: tuple[str, ...], output: str, attributes: dict[str, Any]) -> Any:
    message = _onnx.NodeProto(op_type=operator, input=inputs, output=[output])
    for name, value in attributes.items():
        key, kind = _ATTRIBUTES[type(value)]
        message.attribute.add(name=name, type=kind, **{key: value.encode() if isinstance(value, str) else value})
    return message


def constant(name: str, values: np.ndarray, dtype: torch.dtype) -> Any:
    return _onnx.TensorProto(name=name, dims=values.shape, data_type=TYPES[dtype], raw_data=values.tobytes())


def model(nodes: list[Any], constants: list[Any], inputs: dict[str, Any], outputs: dict[str, Any]) -> bytes:
    graph = _onnx.GraphProto(name="steps", node=nodes, initializer=constants)
    for described, tensors in ((graph.input, inputs), (graph.output, outputs)):
        for name, tensor in tensors.items():
            shape = {"dim": [{"dim_value": size} for size in tensor.shape]}
            described.add(name=name, type={"tensor_type": {"elem_type": TYPES[tensor.dtype], "shape": shape}})
    return _onnx.ModelProto(ir_version=_IR_VERSION, opset_import=[{"version": _OPSET}], graph=graph).SerializeToString()
