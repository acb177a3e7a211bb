"""torch's operators in ONNX. A translation gives None for a case that it leaves to torch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, float32, int64

from rlcli.engine.graph import Graph

# It takes the graph, the recorded result, and the operator's arguments in their declared order.
Translation = Callable[..., str | None]


def _elementwise(
    operator: str, graph: Graph, result: Tensor, operands: list[Any], types: list[Any], **more: Any
) -> str:
    # Broadcasting is left to the operator, if one operand already gives the result its shape.
    full = any(isinstance(x, Tensor) and x.shape == result.shape and all(x.stride()) for x in operands)
    names = [graph.read(x, dtype, broadcast=not full) for x, dtype in zip(operands, types, strict=True)]
    return graph.node(operator, *names, **more)


def _arithmetic(operator: str, graph: Graph, result: Tensor, *operands: Any, **attributes: Any) -> str | None:
    if result.dtype != float32 and not (result.dtype == int64 and operator in ("Add", "Sub", "Mul")):
        return None
    return _elementwise(operator, graph, result, list(operands), [result.dtype] * len(operands), **attributes)


def _scaled(operator: str, graph: Graph, result: Tensor, left: Any, right: Any, alpha: Any) -> str | None:
    return _arithmetic(operator, graph, result, left, right) if alpha == 1 else None


def _comparison(operator: str, graph: Graph, result: Tensor, left: Any, right: Any) -> str | None:
    dtype = torch.result_type(left, right)
    if dtype not in (float32, int64) or result.dtype != torch.bool:
        return None
    return _elementwise(operator, graph, result, [left, right], [dtype, dtype])


def _logical(operator: str, graph: Graph, result: Tensor, *operands: Tensor) -> str | None:
    if result.dtype != torch.bool:
        return None
    return _elementwise(operator, graph, result, list(operands), [torch.bool] * len(operands))


def _where(graph: Graph, result: Tensor, condition: Tensor, *choices: Any) -> str | None:
    if result.dtype not in (float32, int64):
        return None
    return _elementwise("Where", graph, result, [condition, *choices], [torch.bool, result.dtype, result.dtype])


def _clamp(graph: Graph, result: Tensor, x: Tensor, low: Any = None, high: Any = None) -> str | None:
    if result.dtype != float32:
        return None
    name = graph.read(x, float32)
    if not isinstance(low, Tensor) and not isinstance(high, Tensor):
        limits = (-torch.inf if low is None else low, torch.inf if high is None else high)
        return graph.node("Clip", name, *map(graph.read, limits))
    for operator, bound in (("Max", low), ("Min", high)):
        name = name if bound is None else graph.node(operator, name, graph.read(bound, float32))
    return name


def _reduction(
    operator: str, graph: Graph, result: Tensor, x: Tensor, dim: Any = None, keepdim: bool = False, *_: Any
) -> str | None:
    if result.dtype != float32 or not x.ndim:
        return None
    axes = graph.constant(dim if isinstance(dim, list) and dim else range(x.ndim))
    return graph.node(operator, graph.read(x, float32), axes, keepdims=int(keepdim))


def _place_of(operator: str, graph: Graph, _: Tensor, x: Tensor, dim: int | None, keepdim: bool) -> str | None:
    if x.dtype != float32 or dim is None or not x.ndim:
        return None
    return graph.node(operator, graph.read(x), axis=dim, keepdims=int(keepdim))


def _along(operator: str, graph: Graph, result: Tensor, x: Tensor, dim: int, *_: Any) -> str | None:
    return graph.node(operator, graph.read(x), axis=dim) if result.dtype == float32 and x.ndim else None


def _product(graph: Graph, result: Tensor, left: Tensor, right: Tensor, bias: Tensor | None = None) -> str | None:
    if result.dtype != float32:
        return None
    turned = [not x.is_contiguous() and x.T.is_contiguous() for x in (left, right)]
    names = [graph.read(x.T if turn else x) for x, turn in zip((left, right), turned, strict=True)]
    names += [] if bias is None else [graph.read(bias)]
    return graph.node("Gemm", *names, transA=int(turned[0]), transB=int(turned[1]))


def _biased_product(graph: Graph, result: Tensor, bias: Tensor, left: Tensor, right: Tensor, *scales: Any) -> Any:
    return _product(graph, result, left, right, bias) if scales == (1, 1) else None


def _convolution(graph: Graph, result: Tensor, x: Tensor, weight: Tensor, bias: Any, *settings: Any) -> str | None:
    stride, padding, dilation, transposed, _, groups = settings
    if result.dtype != float32 or transposed or {len(stride), len(padding), len(dilation)} != {x.ndim - 2}:
        return None
    names = [graph.read(tensor) for tensor in (x, weight, bias) if tensor is not None]
    return graph.node("Conv", *names, strides=stride, pads=padding * 2, dilations=dilation, group=groups)


def _joined(graph: Graph, result: Tensor, parts: list[Tensor], dim: int) -> str:
    name = graph.node("Concat", *(graph.read(x, result.dtype) for x in parts), axis=dim)
    if all(x.dtype == result.dtype for x in parts):
        graph.note_join(name, parts)
    return name


def _gather(graph: Graph, _: Tensor, x: Tensor, dim: int, index: Tensor, *__: Any) -> str | None:
    return (
        graph.node("GatherElements", graph.read(x), graph.read(index), axis=dim) if x.ndim == index.ndim > 0 else None
    )


def _scatter(reduction: str, graph: Graph, _: Tensor, x: Tensor, dim: int, index: Tensor, source: Tensor) -> str | None:
    if x.dtype != float32 or index.shape != source.shape or not x.ndim == index.ndim > 0:
        return None
    return graph.node("ScatterElements", *map(graph.read, (x, index, source)), axis=dim, reduction=reduction)


def _tanh(graph: Graph, result: Tensor, x: Tensor) -> str | None:
    # ONNX Runtime's can pass 1 by a few last bits, where log(1 - tanh^2) has no value.
    name = _arithmetic("Tanh", graph, result, x)
    return name and graph.node("Clip", name, graph.read(-1.0), graph.read(1.0))


def _relu_backward(graph: Graph, result: Tensor, gradient: Tensor, x: Tensor, threshold: float) -> str | None:
    # So steep a slope is 0 or 1 for any normal number, in one pass where comparing and casting take two.
    passed = None if threshold else _arithmetic("HardSigmoid", graph, result, x, alpha=1e38, beta=0.0)
    return passed and graph.node("Mul", graph.read(gradient, float32), passed)


def _each(translate: Translation, operators: dict[str, str]) -> dict[str, Translation]:
    return {name: partial(translate, operator) for names, operator in operators.items() for name in names.split()}


_UNARY = ("Neg", "Abs", "Exp", "Log", "Sqrt", "Relu", "Erf", "Reciprocal", "Sin", "Cos")
_COMPARISONS = {"gt": "Greater", "ge": "GreaterOrEqual", "lt": "Less", "le": "LessOrEqual", "eq": "Equal"}

TRANSLATIONS: dict[str, Translation] = {
    **_each(_arithmetic, {operator.lower(): operator for operator in _UNARY}),
    **_each(_arithmetic, {"mul.Tensor mul.Scalar": "Mul", "div.Tensor div.Scalar": "Div"}),
    **_each(_arithmetic, {"minimum": "Min", "maximum": "Max", "sgn sign": "Sign"}),
    **_each(_scaled, {"add.Tensor add.Scalar": "Add", "sub.Tensor sub.Scalar": "Sub"}),
    **_each(_comparison, {f"{name}.Tensor {name}.Scalar": operator for name, operator in _COMPARISONS.items()}),
    **_each(_logical, {"logical_and bitwise_and.Tensor": "And", "logical_or bitwise_or.Tensor": "Or"}),
    **_each(_logical, {"logical_not bitwise_not": "Not"}),
    **_each(_reduction, {"sum sum.dim_IntList": "ReduceSum", "mean mean.dim": "ReduceMean"}),
    **_each(_reduction, {"amax max": "ReduceMax", "amin min": "ReduceMin", "logsumexp": "ReduceLogSumExp"}),
    **_each(_place_of, {"argmax": "ArgMax", "argmin": "ArgMin"}),
    **_each(_along, {"_softmax": "Softmax", "_log_softmax": "LogSoftmax"}),
    **_each(_scatter, {"scatter.src": "none", "scatter_add": "add"}),
    "rsub.Scalar": lambda graph, result, right, left, alpha: _scaled("Sub", graph, result, left, right, alpha),
    "leaky_relu": lambda graph, result, x, slope: _arithmetic("LeakyRelu", graph, result, x, alpha=float(slope)),
    "tanh": _tanh,
    "threshold_backward": _relu_backward,
    "where.self": _where,
    "masked_fill.Scalar": lambda graph, result, x, mask, value: _where(graph, result, mask, value, x),
    "clamp": _clamp,
    "clamp.Tensor": _clamp,
    "clamp_min": _clamp,
    "mm": _product,
    "addmm": _biased_product,
    "bmm": lambda graph, result, *pair: (
        graph.node("MatMul", *map(graph.read, pair)) if result.dtype == float32 else None
    ),
    "convolution": _convolution,
    "cat": _joined,
    "gather": _gather,
    "clone": lambda graph, _, x, *__: graph.read(x),
    "_to_copy": lambda graph, result, x, *_: graph.read(x, result.dtype),
}
