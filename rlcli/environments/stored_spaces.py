"""Gymnasium spaces as JSON, so that a saved policy opens without its environment."""

from typing import Any

import numpy as np
from gymnasium import spaces


def space_to_data(space: Any) -> dict[str, Any]:
    if isinstance(space, spaces.Dict):
        return {"kind": "Dict", "members": [[key, space_to_data(member)] for key, member in space.spaces.items()]}
    if isinstance(space, spaces.Tuple):
        return {"kind": "Tuple", "members": [space_to_data(member) for member in space]}
    if isinstance(space, spaces.Discrete):
        return {"kind": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        return {"kind": "MultiDiscrete", "nvec": space.nvec.tolist(), "start": space.start.tolist()}
    if isinstance(space, spaces.MultiBinary):
        return {"kind": "MultiBinary", "n": np.asarray(space.n).tolist()}
    bounds = {"low": _bound(space.low, "-inf"), "high": _bound(space.high, "inf")}
    return {"kind": "Box", "shape": list(space.shape), "dtype": str(space.dtype)} | bounds


def _bound(values: np.ndarray, infinity: str) -> list[Any]:
    """One number where all are equal, as for an image. Strict JSON has no infinity, so that is text."""
    flat = values.reshape(-1)
    return [infinity if np.isinf(value) else value.item() for value in (flat[:1] if (flat == flat[0]).all() else flat)]


def space_from_data(data: dict[str, Any]) -> spaces.Space[Any]:
    match data["kind"]:
        case "Dict":
            return spaces.Dict([(key, space_from_data(member)) for key, member in data["members"]])
        case "Tuple":
            return spaces.Tuple(map(space_from_data, data["members"]))
        case "Discrete":
            return spaces.Discrete(data["n"], start=data["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(data["nvec"], start=data["start"])
        case "MultiBinary":
            return spaces.MultiBinary(data["n"])
    low, high = (np.resize(np.array(data[side], data["dtype"]), data["shape"]) for side in ("low", "high"))
    return spaces.Box(low, high, dtype=data["dtype"])
