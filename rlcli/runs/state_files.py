"""Nested training state as JSON and safetensors, so that nothing in a run is a pickle."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from rlcli.errors import InputError, RunError

_TREE, _ARRAYS = "state.json", "state.safetensors"


def write_state(folder: Path, state: Any) -> None:
    arrays: dict[str, torch.Tensor] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, torch.Tensor | np.ndarray | np.generic):
            kind = (
                "tensor" if isinstance(value, torch.Tensor) else "array" if isinstance(value, np.ndarray) else "scalar"
            )
            tensor = (
                value.detach().to("cpu", copy=True)
                if isinstance(value, torch.Tensor)
                else torch.from_numpy(np.array(value))
            )
            arrays[name := str(len(arrays))] = tensor.contiguous()
            return {kind: name}
        if isinstance(value, dict):
            # Pairs, since an optimizer's keys are numbers.
            return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
        if isinstance(value, tuple):
            return {"tuple": [encode(item) for item in value]}
        if isinstance(value, list):
            return [encode(item) for item in value]
        if value is None or isinstance(value, int | float | str):
            return value
        raise RunError(
            f"A learner's state must be plain data, not {type(value).__name__}. Save its state_dict() or arrays."
        )

    (folder / _TREE).write_text(json.dumps(encode(state)), encoding="utf-8")
    (folder / _ARRAYS).write_bytes(save(arrays))


def read_state(folder: Path) -> Any:
    def decode(value: Any) -> Any:
        match value:
            case {"tensor": name}:
                return arrays[name].clone()
            case {"array": name}:
                return arrays[name].numpy().copy()
            case {"scalar": name}:
                return arrays[name].numpy()[()]
            case {"dict": pairs}:
                return {decode(key): decode(item) for key, item in pairs}
            case {"tuple": items}:
                return tuple(map(decode, items))
        return [decode(item) for item in value] if isinstance(value, list) else value

    try:
        arrays = load((folder / _ARRAYS).read_bytes())
        return decode(json.loads((folder / _TREE).read_bytes()))
    except (OSError, SafetensorError, ValueError, KeyError) as error:
        raise InputError(f"The training state in {folder} is missing or damaged, so the run cannot resume.") from error
