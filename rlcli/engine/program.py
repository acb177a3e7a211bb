"""Turns recorded steps into a few calls: ONNX graphs, and between them whatever stays in torch or Python."""

from collections.abc import Callable, Iterable
from functools import partial

from torch import Tensor

from rlcli.engine.graph import Graph, fills_storage
from rlcli.engine.messages import TYPES
from rlcli.engine.operators import TRANSLATIONS
from rlcli.engine.tape import Step, storage, tensors_in

Call = Callable[[], object]
# Below about this many multiplications in a graph, waking more threads costs more than it saves.
_WORTH_THREADS = 20_000_000


def _storages(tensors: Iterable[Tensor]) -> set[int]:
    return {storage(tensor) for tensor in tensors}


def _without_dead_ends(steps: list[Step], results: list[Tensor]) -> list[Step]:
    needed, kept = _storages(results), []
    for step in reversed(steps):
        if step.has_effects or needed & _storages(step.writes):
            needed |= _storages(step.reads)
            kept.append(step)
    return kept[::-1]


def _translate(step: Step, graph: Graph) -> bool:
    """Adds the step to the graph, if it can be."""
    if len(step.writes) != 1 or any(x.dtype not in TYPES or not x.numel() for x in step.reads + step.writes):
        return False
    result, (kind, dot, overload) = step.writes[0], step.name.partition(".")
    # The graph may change only its own values: it reads memory in no fixed order.
    if not fills_storage(result) or (step.changes and storage(result) not in graph.computed):
        return False
    if step.constant is not None:
        value: str | None = graph.constant(step.constant.numpy(), result.dtype)
    elif translate := TRANSLATIONS.get(kind.removesuffix("_") + dot + overload):
        value = translate(graph, result, *step.named_arguments().values())
    else:
        return False
    if value:
        graph.write(result, value)
    return bool(value)


def _in_torch(step: Step) -> Call:
    if step.constant is not None:
        return partial(step.results[0].copy_, step.constant)
    call = partial(step.function, *step.arguments, **step.keywords)
    if not step.results:
        return call
    given = _storages(step.changes)

    def call_and_keep() -> None:
        outcome = call()
        fresh = (
            [outcome] if isinstance(outcome, Tensor) else [x for x in tensors_in(outcome) if storage(x) not in given]
        )
        for kept, new in zip(step.results, fresh, strict=True):
            kept.copy_(new)

    return call_and_keep


def _multiplications(steps: list[Step]) -> int:
    total = 0
    for step in steps:
        if step.name in ("mm", "addmm", "bmm"):
            total += step.results[0].numel() * step.reads[-1].shape[-2]
        elif step.name == "convolution":
            total += step.results[0].numel() * step.reads[1][0].numel()
    return total


def plan(steps: list[Step], results: list[Tensor], created: set[int], threads: int) -> list[Call]:
    """Calls that leave in `results` what the steps would, from what their inputs hold by then."""
    parts: list[Step | tuple[Graph, list[Step]]] = []
    graph, inside = Graph(), list[Step]()
    for step in _without_dead_ends(steps, results):
        if _translate(step, graph):
            inside.append(step)
            continue
        written = _storages(step.writes)
        in_use = set(graph.computed) | _storages(graph.inputs.values())
        # A step that has nothing to do with the graph, such as drawing noise, goes before it and leaves it whole.
        if inside and (written - created or written & in_use or _storages(step.reads) & set(graph.computed)):
            parts.append((graph, inside))
            graph, inside = Graph(), []
        parts.append(step)
    parts += [(graph, inside)] if inside else []

    needed, calls = _storages(results), []
    for part in reversed(parts):
        if isinstance(part, Step):
            calls.append(_in_torch(part))
            needed |= _storages(part.reads)
        else:
            graph, inside = part
            calls.append(graph.runner(needed, threads if _multiplications(inside) >= _WORTH_THREADS else 1))
            needed |= _storages(graph.inputs.values())
    return calls[::-1]
