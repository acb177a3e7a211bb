"""Stops a recording at anything that works behind the operators' back, and so would not be replayed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from rlcli.engine.tape import UnrecordableError, each_time, tensors_in

_READS_VALUES = (Tensor.numpy, Tensor.tolist, Tensor.__array__, Tensor.item, Tensor.__float__, Tensor.__int__)
_REBINDS: Any = (Tensor.backward, torch.autograd.backward, Tensor.data.__set__, Tensor.grad.__set__)  # type: ignore[attr-defined,union-attr]
_UNSEEN = {*_READS_VALUES, *_REBINDS}
# Given a list of tensors, these read the number in each.
_CONVERTS_LISTS = {torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor}
_INDEXES = {Tensor.__getitem__, Tensor.__setitem__}


def _reads_a_list(function: Any, arguments: Any, keywords: dict[str, Any]) -> bool:
    if function in _INDEXES:
        return any(
            isinstance(part, list) and tensors_in(part)
            for part in (arguments[1] if isinstance(arguments[1], tuple) else arguments[1:])
        )
    given = (*arguments, *keywords.values()) if function in _CONVERTS_LISTS else ()
    return any(isinstance(part, list | tuple) and tensors_in(part) for part in given)


def _one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """torch checks the indices by looking at their values, which would stop the recording."""
    if num_classes < 0:
        raise UnrecordableError("one_hot")
    encoded = tensor.new_zeros(*tensor.shape, num_classes)
    kept = encoded.detach()
    each_time(lambda indices: kept.copy_(torch.nn.functional.one_hot(indices, num_classes)), tensor, changes=[kept])
    return encoded


class _Guard(TorchFunctionMode):
    def __torch_function__(self, function: Any, _: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        if function in _UNSEEN or _reads_a_list(function, arguments, keywords):
            raise UnrecordableError(function.__name__)
        return (_one_hot if function is torch.nn.functional.one_hot else function)(*arguments, **keywords)


@contextmanager
def guarded() -> Iterator[None]:
    validated = torch.distributions.Distribution._validate_args
    # A distribution's checks branch on values.
    torch.distributions.Distribution.set_default_validate_args(False)
    try:
        with _Guard():
            yield
    finally:
        torch.distributions.Distribution.set_default_validate_args(validated)
