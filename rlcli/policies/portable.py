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
from rlcli.policies.card import PolicyCard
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
    example = [*probe_observations(policy, random, 3).values(), *masks, *flat.starting_state(3)]
    metadata = card_metadata(policy.card, flat.inputs, flat.outputs)
    run = write_portable(flat, example, metadata, path)
    state: list[np.ndarray] = []

    def exported(observations: dict[str, np.ndarray], mask: np.ndarray | None, first: bool) -> np.ndarray:
        nonlocal state
        state = flat.starting_state(len(next(iter(observations.values())))) if first else state
        action, *state = run([*observations.values(), *([] if mask is None else [mask]), *state])
        return action

    return metadata | {"largest_difference": check_against(policy, exported)}


def write_portable(module: torch.nn.Module, example: list[np.ndarray], metadata: dict[str, Any], path: Path) -> Runner:
    """For a module whose arguments are batches. What it returns runs the file that was written."""
    try:
        with _quiet():
            shapes = (tuple({0: torch.export.Dim.DYNAMIC} for _ in example),)
            program = torch.export.export(module, tuple(map(torch.from_numpy, example)), dynamic_shapes=shapes)
            for node in program.graph.nodes:
                # Tracing notes source paths, which are no business of whoever receives the file.
                node.meta.pop("stack_trace", None)
            return (_write_onnx if path.suffix.lower() == ".onnx" else _write_program)(program, metadata, path)
    except OSError:
        raise
    except Exception as error:
        raise RunError(f"torch could not export this network: {describe(error).splitlines()[0]}") from error


def card_metadata(card: PolicyCard, inputs: list[str], outputs: list[str]) -> dict[str, Any]:
    return (
        {
            "inputs": inputs,
            "outputs": outputs,
            "environment": card.environment,
            "algorithm": card.trainer,
            "observation_space": card.observation_space,
            "action_space": card.action_space,
            "control_hz": card.step_seconds and round(1 / card.step_seconds, 6),
            "wrappers": card.transforms,
        }
        | (card.robot or {})
        | ({"observe": card.observe} if card.observe else {})
    )


def _write_program(program: Any, metadata: dict[str, Any], path: Path) -> Runner:
    # Example inputs would be stored as a pickle.
    program.example_inputs = None
    with path.open("wb") as file:
        torch.export.save(program, file, extra_files={"metadata.json": json.dumps(metadata)})
    with path.open("rb") as written:
        module = torch.export.load(written).module()

    def run(arguments: list[np.ndarray]) -> list[np.ndarray]:
        outputs = module(*map(torch.from_numpy, arguments))
        return [output.numpy() for output in (outputs if len(metadata["outputs"]) > 1 else [outputs])]

    return run


def _write_onnx(program: Any, metadata: dict[str, Any], path: Path) -> Runner:
    import onnx
    import onnxruntime

    inputs, outputs = metadata["inputs"], metadata["outputs"]
    converted: Any = torch.onnx.export(program, input_names=inputs, output_names=outputs, verbose=False)
    model = converted.model_proto
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    del model.graph.value_info[:]
    for part in (model.graph, *model.graph.node, *model.graph.input, *model.graph.output, *model.graph.initializer):
        del part.metadata_props[:]
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    path.write_bytes(model.SerializeToString())
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return lambda arguments: session.run(None, dict(zip(inputs, arguments, strict=True)))


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """The exporters report their progress, and warn of torch's own deprecations."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)
