"""Records the operators that a torch function runs, its backward pass included."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from rlcli.engine.rewrites import REWRITES

_UNFILLED = {"empty", "empty_like", "new_empty", "empty_strided", "new_empty_strided"}
# oneDNN's convolution gradients outweigh all that replaying could save, and need torch's own threads.
_NEVER_RECORDED = {"convolution_backward", "resize_", "set_"}
_DEPENDS_ON_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_recorder: ContextVar["Recorder | None"] = ContextVar("recorder", default=None)


class UnrecordableError(BaseException):
    """Not an Exception, so that the recorded code cannot catch it and take another path."""


def storage(tensor: Tensor) -> int:
    """The same for a tensor and all its views."""
    return tensor.untyped_storage()._cdata


def tensors_in(nested: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(nested) if isinstance(leaf, Tensor)]


@dataclass
class Step:
    """One operator, and the very tensors that it ran on. A view is no step: it is a way to read a storage."""

    name: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any] = field(default_factory=dict)
    reads: list[Tensor] = field(default_factory=list)
    changes: list[Tensor] = field(default_factory=list)
    results: list[Tensor] = field(default_factory=list)
    # Whether it must run even if nothing reads its results.
    has_effects: bool = False
    constant: Tensor | None = None

    @property
    def writes(self) -> list[Tensor]:
        return self.changes + self.results

    def named_arguments(self) -> dict[str, Any]:
        declared = self.function._schema.arguments  # type: ignore[attr-defined]
        given = dict(zip((argument.name for argument in declared), self.arguments, strict=False)) | self.keywords
        return {argument.name: given.get(argument.name, argument.default_value) for argument in declared}


class Recorder(TorchDispatchMode):
    """Leaves no trace of the recorded call: what it changes in tensors from outside is undone at once."""

    def __init__(self) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self.parameters: dict[int, Tensor] = {}
        # Holding each tensor keeps its storage from being reused.
        self.created: dict[int, Tensor] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # Otherwise the first operator imports torch's compiler, which takes over a second.
        return False

    def __torch_dispatch__(self, operator: Any, _: Any, arguments: Any = (), keywords: Any = None) -> Any:
        name, keywords = operator.__name__.removesuffix(".default"), keywords or {}
        self.parameters |= {id(t): t for t in tensors_in(arguments) if isinstance(t, torch.nn.Parameter)}
        with self:
            outcome = REWRITES.get(name, operator.decompose)(*arguments, **keywords)
        if outcome is not NotImplemented:
            return outcome
        if name.partition(".")[0] in _NEVER_RECORDED or name == "view.dtype" or _depends_on_values(operator, arguments):
            raise UnrecordableError(name)
        if torch.Tag.inplace_view in operator.tags:
            return operator(*arguments, **keywords)
        # Detached, since the caller may later reshape its own tensors in place.
        step = Step(name, operator, *tree_map_only(Tensor, Tensor.detach, (tuple(arguments), keywords)))
        outcome = self._run(step, lambda: operator(*arguments, **keywords))
        self._add(step, outcome)
        return outcome

    def _run(self, step: Step, call: Callable[[], Any]) -> Any:
        named = step.named_arguments()
        for argument in step.function._schema.arguments:  # type: ignore[attr-defined]
            # Batch normalization moves its running statistics without declaring it.
            if argument.is_write or (argument.name.startswith("running_") and named.get("training")):
                step.changes += tensors_in(named[argument.name])
        outside = [(tensor, tensor.clone()) for tensor in step.changes if storage(tensor) not in self.created]
        generator = named.get("generator") or torch.default_generator
        generator_state = generator.get_state()
        outcome = call()
        generator.set_state(generator_state)
        for tensor, before in outside:
            tensor.data.copy_(before)
        step.has_effects = bool(outside) or torch.Tag.nondeterministic_seeded in step.function.tags  # type: ignore[attr-defined]
        return outcome

    def _add(self, step: Step, outcome: Any) -> None:
        kind, given = step.name.partition(".")[0], tensors_in((step.arguments, step.keywords))
        # torch.tensor() arrives here already filled. An array's memory, which cannot be resized, stays live.
        literal = kind == "lift_fresh" and outcome.untyped_storage().resizable()
        known = set() if literal else {storage(tensor) for tensor in given}
        step.results = [tensor.detach() for tensor in tensors_in(outcome) if storage(tensor) not in known]
        self.created |= {storage(tensor): tensor for tensor in step.results}
        if not (literal or kind.endswith("_like") or kind.startswith("new_")):
            step.reads = given
        if not step.reads and not step.has_effects and len(step.results) == 1:
            step.constant = step.results[0].clone()
        if step.writes and kind not in _UNFILLED:
            self.steps.append(step)


def _depends_on_values(operator: Any, arguments: Any) -> bool:
    if operator is torch.ops.aten.index.Tensor:
        return any(index.dtype in (torch.bool, torch.uint8) for index in tensors_in(arguments[1]))
    return bool(_DEPENDS_ON_VALUES & set(operator.tags))


@contextmanager
def taping() -> Iterator[Recorder]:
    token = _recorder.set(recorder := Recorder())
    try:
        with recorder:
            yield recorder
    finally:
        _recorder.reset(token)


def each_time(function: Callable[..., object], *tensors: Tensor, changes: list[Tensor]) -> None:
    """Calls plain Python, from a compiled function too. It reads `tensors`, and writes only `changes`."""
    if recorder := _recorder.get():
        given = tuple(tensor.detach() for tensor in tensors)
        recorder.steps.append(
            Step("python", function, given, reads=[*given, *changes], changes=changes, has_effects=True)
        )
    else:
        function(*(tensor.detach() for tensor in tensors))
