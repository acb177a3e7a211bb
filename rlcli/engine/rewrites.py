"""Operators that ONNX Runtime lacks or runs slowly, in terms of others. NotImplemented keeps the operator."""

from collections.abc import Callable
from math import prod
from typing import Any

import torch
from torch import Tensor

_MEAN, _SUM = 1, 2


def _reduced(losses: Tensor, reduction: int) -> Tensor:
    return losses.mean() if reduction == _MEAN else losses.sum() if reduction == _SUM else losses


def _spread(gradient: Tensor, over: Tensor, reduction: int) -> Tensor:
    return gradient / over.numel() if reduction == _MEAN else gradient


def _huber(x: Tensor, target: Tensor, reduction: int = _MEAN, beta: float = 1.0) -> Any:
    if not beta:
        return NotImplemented
    error = x - target
    slope = (error / beta).clamp(-1, 1)
    return _reduced(slope * (error - slope * (beta / 2)), reduction)


def _huber_backward(gradient: Tensor, x: Tensor, target: Tensor, reduction: int, beta: float) -> Any:
    return ((x - target) / beta).clamp(-1, 1) * _spread(gradient, x, reduction) if beta else NotImplemented


def _power(x: Tensor, exponent: Any) -> Any:
    if not x.is_floating_point() or exponent not in (0, 1, 2):
        return NotImplemented
    return x * x if exponent == 2 else x.clone() if exponent else torch.ones_like(x)


def _variance(x: Tensor, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
    centre = x.mean(dim, keepdim=True)
    freedom = x.numel() // centre.numel() - (1 if correction is None else correction)
    return ((x - centre) ** 2).sum(dim, keepdim) / freedom


def _normal(mean: Tensor, deviation: Tensor, *, generator: Any = None) -> Tensor:
    # As torch does it, and so the same draws. The noise then depends on nothing, and is drawn ahead.
    shape = torch.broadcast_tensors(mean, deviation)[0].shape
    return mean.new_empty(shape).normal_(generator=generator) * deviation + mean


def _multinomial(weights: Tensor, count: int, replacement: bool = False, *, generator: Any = None) -> Any:
    if count != 1:
        return NotImplemented
    return (weights / torch.empty_like(weights).exponential_(generator=generator)).argmax(-1, keepdim=True)


def _put(x: Tensor, indices: list[Any], values: Tensor, accumulate: bool = False) -> Any:
    by_mask = len(indices) == 1 and indices[0].dtype == torch.bool and indices[0].shape == x.shape
    return torch.where(indices[0], values, x) if by_mask and not values.ndim and not accumulate else NotImplemented


def _sum(x: Tensor, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
    # Each bias has such a gradient, and a matrix product is ten times as fast.
    if x.ndim != 2 or list(dim or ()) != [0] or x.dtype != torch.float32 or dtype:
        return NotImplemented
    total = x.new_ones(1, len(x)).mm(x)
    return total if keepdim else total[0]


def _select_backward(gradient: Tensor, sizes: list[int], dim: int, index: int) -> Tensor:
    index %= sizes[dim]
    return _slice_backward(gradient.unsqueeze(dim), sizes, dim, index, index + 1, 1)


def _slice_backward(gradient: Tensor, sizes: list[int], dim: int, start: int, end: int, stride: int) -> Any:
    if stride != 1:
        return NotImplemented
    dim, before = dim % len(sizes), slice(start, end).indices(sizes[dim])[0]
    shapes = [[*sizes[:dim], n, *sizes[dim + 1 :]] for n in (before, sizes[dim] - before - gradient.shape[dim])]
    first, last = ([gradient.new_zeros(shape)] if prod(shape) else [] for shape in shapes)
    return torch.cat([*first, gradient, *last], dim)


def _elu_backward(gradient: Tensor, alpha: float, scale: float, input_scale: float, is_result: bool, x: Tensor) -> Any:
    if (alpha, scale, input_scale, is_result) != (1, 1, 1, False):
        return NotImplemented
    return gradient * x.clamp(max=0).exp()


def _silu_backward(gradient: Tensor, x: Tensor) -> Tensor:
    gate = x.sigmoid()
    return gradient * gate * (1 + x * (1 - gate))


def _elu(x: Tensor, *scales: float) -> Any:
    return x.relu() + (x.clamp(max=0).exp() - 1) if all(scale == 1 for scale in scales) else NotImplemented


REWRITES: dict[str, Callable[..., Any]] = {
    "tanh_backward": lambda gradient, y: gradient * (1 - y * y),
    # ONNX Runtime's own loses the tails, where a logarithm of it is then infinite.
    "sigmoid": lambda x: (1 + (-x).exp()).reciprocal() if x.dtype == torch.float32 else NotImplemented,
    "sigmoid_backward": lambda gradient, y: gradient * y * (1 - y),
    "leaky_relu_backward": lambda gradient, x, slope, _: gradient * ((x > 0).to(x.dtype) * (1 - slope) + slope),
    "elu": _elu,
    "elu_backward": _elu_backward,
    "silu": lambda x: x * x.sigmoid(),
    "silu_backward": _silu_backward,
    "_softmax_backward_data": lambda gradient, y, dim, _: y * (gradient - (gradient * y).sum(dim, keepdim=True)),
    "_log_softmax_backward_data": lambda gradient, y, dim, _: gradient - y.exp() * gradient.sum(dim, keepdim=True),
    "mse_loss": lambda x, target, reduction=_MEAN: _reduced((x - target) ** 2, reduction),
    "mse_loss_backward": lambda gradient, x, target, reduction: (x - target) * (2 * _spread(gradient, x, reduction)),
    "smooth_l1_loss": _huber,
    "smooth_l1_loss_backward": _huber_backward,
    "pow.Tensor_Scalar": _power,
    "var.correction": _variance,
    "std.correction": lambda *arguments, **keywords: _variance(*arguments, **keywords).sqrt(),
    "max.dim": lambda x, dim, keepdim=False: (x.amax(dim, keepdim), x.argmax(dim, keepdim)),
    "min.dim": lambda x, dim, keepdim=False: (x.amin(dim, keepdim), x.argmin(dim, keepdim)),
    "normal.Tensor_Tensor": _normal,
    "randn_like": lambda x, **keywords: torch.empty_like(x, **keywords).normal_(),
    "index_put": _put,
    "multinomial": _multinomial,
    "sum.dim_IntList": _sum,
    "dot": lambda x, y: (x * y).sum(),
    "stack": lambda tensors, dim=0: torch.cat([tensor.unsqueeze(dim) for tensor in tensors], dim),
    "select_backward": _select_backward,
    "slice_backward": _slice_backward,
}
