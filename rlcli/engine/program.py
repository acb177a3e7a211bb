"""Turns recorded steps into a few calls: ONNX graphs, and between them whatever stays in torch or Python."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from torch import Tensor

from rlcli.engine.graph import Graph, fills_storage
from rlcli.engine.halves import Halves
from rlcli.engine.messages import TYPES
from rlcli.engine.operators import TRANSLATIONS
from rlcli.engine.tape import Step, storage, tensors_in

Call = Callable[[], object]
# Below about this many multiplications in a graph, waking more threads costs more than it saves.
_WORTH_THREADS = 8_000_000
_WORTH_HALVING = 20_000_000
# Halving is given up if more than this share of the multiplications would still follow one another.
_MOST_IN_SEQUENCE = 0.6
# As methods these are quicker to call, which shows when they run at each step of the environment.
_NOISE: dict[str, Callable[..., object]] = {"normal_": Tensor.normal_, "exponential_": Tensor.exponential_}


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
    call = partial(_NOISE.get(step.name, step.function), *step.arguments, **step.keywords)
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


def _graph_of(steps: list[Step]) -> Graph | None:
    graph = Graph()
    return graph if all(_translate(step, graph) for step in steps) else None


def _side_by_side(first: Call, second: Call) -> Call:
    helper = ThreadPoolExecutor(1)

    def both() -> None:
        other = helper.submit(second)
        try:
            first()
        finally:
            other.result()

    return both


def _in_halves(steps: list[Step], needed: set[int], threads: int) -> list[Call]:
    """Empty where that cannot be done, or would not pay."""
    total = _multiplications(steps)
    if threads == 1 or total < _WORTH_HALVING or not (halves := Halves(steps)).possible:
        return []
    if _multiplications(halves.sides[1] + halves.rest) > _MOST_IN_SEQUENCE * total:
        return []
    first, second, rest = map(_graph_of, (*halves.sides, halves.rest))
    if not (first and second and rest and (outputs := halves.outputs(needed))):
        return []
    both = _side_by_side(first.runner(outputs, threads // 2), second.runner(outputs, threads // 2))
    return [both, rest.runner(needed, 1)] if needed & rest.computed.keys() else [both]


@dataclass
class _Stretch:
    """A graph, and the steps outside it that run before and after it."""

    before: list[Step] = field(default_factory=list)
    graph: Graph = field(default_factory=Graph)
    inside: list[Step] = field(default_factory=list)
    after: list[Step] = field(default_factory=list)

    def must_finish_before(self, step: Step, created: set[int]) -> bool:
        # Tensors from outside may share memory without sharing a storage, so they all count as one.
        def places(tensors: Iterable[Tensor]) -> set[int]:
            return {place if place in created else 0 for place in _storages(tensors)}

        read = places(tensor for waiting in self.after for tensor in waiting.reads)
        written = places(tensor for waiting in self.after for tensor in waiting.writes)
        return bool(places(step.reads) & written or places(step.writes) & (read | written))

    def add(self, step: Step, created: set[int]) -> None:
        if _translate(step, self.graph):
            self.inside.append(step)
            return
        written, computed = _storages(step.writes), set(self.graph.computed)
        in_use = computed | _storages(self.graph.inputs.values())
        involved = written - created or written & in_use or _storages(step.reads) & computed
        # Noise, for one, has nothing to do with the graph so far, and so can be drawn ahead of it.
        (self.after if self.after or (self.inside and involved) else self.before).append(step)


def plan(steps: list[Step], results: list[Tensor], created: set[int], threads: int) -> list[Call]:
    """Calls that leave in `results` what the steps would, from what their inputs hold by then."""
    stretches = [_Stretch()]
    for step in _without_dead_ends(steps, results):
        if stretches[-1].must_finish_before(step, created):
            stretches.append(_Stretch())
        stretches[-1].add(step, created)

    needed, calls = _storages(results), list[Call]()
    for stretch in reversed(stretches):
        needed |= _storages(tensor for step in stretch.after for tensor in step.reads)
        used = threads if _multiplications(stretch.inside) >= _WORTH_THREADS else 1
        graph = _in_halves(stretch.inside, needed, threads)
        if stretch.inside and not graph:
            graph = [stretch.graph.runner(needed, used)]
        calls = [*map(_in_torch, stretch.before), *graph, *map(_in_torch, stretch.after), *calls]
        needed |= _storages([*stretch.graph.inputs.values(), *(x for step in stretch.before for x in step.reads)])
    return calls
