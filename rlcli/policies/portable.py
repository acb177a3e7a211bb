"""Exports a policy as ONNX or torch.export, and holds the result against the policy."""

import contextlib
import io
import json
import logging
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rlcli.errors import InputError, RunError, describe
from rlcli.policies.graph import PolicyGraph
from rlcli.policies.policy import Policy
from rlcli.policies.probes import check_against, probe_masks, probe_observations

MASK_INPUT = "action_mask"

Runner = Callable[[list[np.ndarray]], list[np.ndarray]]


class _FlatGraph(torch.nn.Module):
    """Takes the observation's parts, the mask and the state as separate arguments."""

    def __init__(self, graph: PolicyGraph) -> None:
        super().__init__()
        self.policy, self.keys, self.state_names = graph, list(graph.observations.parts), list(graph.initial_state())
        self.inputs = [*self.keys, *[MASK_INPUT] * graph.settings.masked, *(f"state_{n}" for n in self.state_names)]
        self.outputs = ["action", *(f"next_state_{name}" for name in self.state_names)]
        if len({*self.inputs, *self.outputs}) < len(self.inputs) + len(self.outputs):
            raise InputError(
                f"An observation key has the name of another input or output: {self.inputs + self.outputs}"
            )

    def forward(self, *arguments: torch.Tensor) -> Any:
        given = dict(zip(self.inputs, arguments, strict=True))
        state = {name: given[f"state_{name}"] for name in self.state_names}
        mask = given[MASK_INPUT] if self.policy.settings.masked else None
        action, state = self.policy({key: given[key] for key in self.keys}, state, mask, True)
        return (action, *(state[name] for name in self.state_names)) if state else action

    def starting_state(self, size: int) -> list[np.ndarray]:
        return [zeros.repeat_interleave(size, 0).numpy() for zeros in self.policy.initial_state().values()]


def export_portable(policy: Policy, path: Path) -> dict[str, Any]:
    """Writes the file, and returns its metadata and the largest difference from the policy that a check found."""
    flat = _FlatGraph(policy.graph).eval()
    random = np.random.default_rng(0)
    masks = [probe_masks(policy, random, 3)] * policy.graph.settings.masked
    example = tuple(
        map(torch.from_numpy, [*probe_observations(policy, random, 3).values(), *masks, *flat.starting_state(3)])
    )
    metadata = _metadata(policy, flat)
    try:
        with _quiet():
            batch = torch.export.Dim.DYNAMIC
            program = torch.export.export(flat, example, dynamic_shapes=(tuple({0: batch} for _ in example),))
            for node in program.graph.nodes:
                # Tracing notes source paths, which are no business of whoever receives the file.
                node.meta.pop("stack_trace", None)
            write = _write_onnx if path.suffix.lower() == ".onnx" else _write_program
            run = write(program, flat, metadata, path)
    except OSError:
        raise
    except Exception as error:
        raise RunError(f"torch could not export this policy: {describe(error).splitlines()[0]}") from error

    state: list[np.ndarray] = []

    def exported(observations: dict[str, np.ndarray], mask: np.ndarray | None, first: bool) -> np.ndarray:
        nonlocal state
        state = flat.starting_state(len(next(iter(observations.values())))) if first else state
        action, *state = run([*observations.values(), *([] if mask is None else [mask]), *state])
        return action

    return metadata | {"largest_difference": check_against(policy, exported)}


def _metadata(policy: Policy, flat: _FlatGraph) -> dict[str, Any]:
    card = policy.card
    return {
        "inputs": flat.inputs,
        "outputs": flat.outputs,
        "environment": card.environment,
        "algorithm": card.algorithm["name"],
        "observation_space": card.observation_space,
        "action_space": card.action_space,
        "control_hz": card.step_seconds and round(1 / card.step_seconds, 6),
        "wrappers": card.transforms,
    }


def _write_program(program: Any, flat: _FlatGraph, metadata: dict[str, Any], path: Path) -> Runner:
    # Example inputs would be stored as a pickle.
    program.example_inputs = None
    with path.open("wb") as file:
        torch.export.save(program, file, extra_files={"metadata.json": json.dumps(metadata)})
    with path.open("rb") as written:
        module = torch.export.load(written).module()

    def run(arguments: list[np.ndarray]) -> list[np.ndarray]:
        outputs = module(*map(torch.from_numpy, arguments))
        return [output.numpy() for output in (outputs if flat.state_names else [outputs])]

    return run


def _write_onnx(program: Any, flat: _FlatGraph, metadata: dict[str, Any], path: Path) -> Runner:
    import onnx
    import onnxruntime

    converted: Any = torch.onnx.export(program, input_names=flat.inputs, output_names=flat.outputs, verbose=False)
    model = converted.model_proto
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    del model.graph.value_info[:]
    for part in (model.graph, *model.graph.node, *model.graph.input, *model.graph.output, *model.graph.initializer):
        del part.metadata_props[:]
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    path.write_bytes(model.SerializeToString())
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return lambda arguments: session.run(None, dict(zip(flat.inputs, arguments, strict=True)))


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """The exporters report their progress, and warn of torch's own deprecations."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)
