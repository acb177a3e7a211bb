"""How a task's observations and actions are presented to a learner. The same code serves NumPy and torch."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces

from rlcli.errors import SettingError

PLAIN = "obs"
# A part with this key is for rewards and for training. No policy is shown it.
HIDDEN = "hidden_state"
# A bound this large stands for "none": scaling actions to it overflows, or leaves no useful resolution.
LARGEST_ACTION_BOUND = 1e6
_SUPPORTED = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def _kind(space: spaces.Space[Any]) -> str:
    return next(kind.__name__ for kind in _SUPPORTED if isinstance(space, kind))


def all_finite(array: np.ndarray) -> bool:
    # On a few numbers, this takes a quarter of the time of `.all()`.
    return 0 not in np.isfinite(array).tobytes()


def with_plain_sizes(space: Any) -> Any:
    """SB3 sums a MultiDiscrete's sizes into a NumPy integer, which torch's LSTM refuses as a width."""
    for member in space.values() if isinstance(space, spaces.Dict) else [space]:
        if isinstance(member, spaces.MultiDiscrete):
            member.nvec = member.nvec.astype(object)
    return space


class Part:
    """One array of an observation. Prepared, it is (batch, features) or (batch, channels, height, width)."""

    def __init__(self, raw: Any) -> None:
        self.raw, self.kind = raw, _kind(raw)
        self.is_image = self.kind == "Box" and raw.dtype == np.uint8 and len(raw.shape) in (2, 3)
        self.is_image = self.is_image and bool((raw.low == 0).all() and (raw.high == 255).all())
        self.channels_last = self.is_image and len(raw.shape) == 3 and raw.shape[2] < raw.shape[0]
        self.start = np.reshape(getattr(raw, "start", 0), -1)
        self.offset = bool(self.start.any())
        self.dtype = np.uint8 if self.is_image else np.float32 if self.kind in ("Box", "MultiBinary") else np.int64
        if self.channels_last:
            self.shape: tuple[int, ...] = (raw.shape[2], *raw.shape[:2])
        else:
            self.shape = (1, *raw.shape)[-3:] if self.is_image else (prod(raw.shape),)

    def prepare(self, batch: Any, start: Any = None) -> Any:
        """`start` is this part's own, for a batch that is a tensor."""
        if self.channels_last:
            return batch.swapaxes(1, 3).swapaxes(2, 3)
        batch = batch.reshape(-1, *self.shape)
        return batch - (self.start if start is None else start) if self.offset else batch

    def restore(self, batch: np.ndarray) -> np.ndarray:
        """Undoes `prepare`."""
        if self.channels_last:
            return batch.transpose(0, 2, 3, 1)
        return (batch + self.start if self.offset else batch).reshape(-1, *self.raw.shape)

    def space(self, frames: int) -> spaces.Space[Any]:
        if self.is_image:
            return spaces.Box(0, 255, (frames * self.shape[0], *self.shape[1:]), np.uint8)
        if self.kind == "Box":
            with np.errstate(over="ignore"):
                low, high = (
                    np.tile(bound.reshape(-1), frames).astype(np.float32) for bound in (self.raw.low, self.raw.high)
                )
            return spaces.Box(low, high)
        if self.kind == "MultiBinary":
            return spaces.MultiBinary(frames * self.shape[0])
        return spaces.MultiDiscrete(
            np.tile(np.reshape(self.raw.n if self.kind == "Discrete" else self.raw.nvec, -1), frames)
        )


class ObservationFormat:
    """A Dict or Tuple has one part for each member; any other space has the single part `obs`."""

    def __init__(self, raw: spaces.Space[Any], frame_stack: int) -> None:
        self.raw, self.frame_stack = raw, frame_stack
        self.keyed = isinstance(raw, spaces.Dict | spaces.Tuple)
        if isinstance(raw, spaces.Tuple):
            members = {f"{PLAIN}_{index}": member for index, member in enumerate(raw)}
        else:
            members = dict(raw.spaces) if isinstance(raw, spaces.Dict) else {PLAIN: raw}
        for key, member in members.items():
            if not isinstance(member, _SUPPORTED):
                nested = isinstance(member, spaces.Dict | spaces.Tuple)
                fix = "Add the wrapper gymnasium.wrappers.FlattenObservation." if nested else "Wrap it to give arrays."
                raise SettingError("id", f"its observation `{key}` is a {type(member).__name__} space. {fix}")
            if not isinstance(key, str) or not key or "." in key:
                raise SettingError("id", f"its observation key {key!r} must be text without a dot.")
        self.parts = {key: Part(member) for key, member in members.items()}
        self.has_images = any(part.is_image for part in self.parts.values())
        self.bytes = frame_stack * sum(prod(part.shape) * np.dtype(part.dtype).itemsize for part in self.parts.values())

    @property
    def vector_size(self) -> int:
        return sum(spaces.flatdim(part.space(self.frame_stack)) for part in self.parts.values() if not part.is_image)

    def visible(self) -> "ObservationFormat":
        if HIDDEN not in self.parts:
            return self
        members = [(key, part.raw) for key, part in self.parts.items() if key != HIDDEN]
        return ObservationFormat(spaces.Dict(members), self.frame_stack)

    def space(self) -> spaces.Space[Any]:
        members = {key: part.space(self.frame_stack) for key, part in self.parts.items()}
        # A list of pairs keeps the task's order of keys, which is the order of the network's inputs.
        return with_plain_sizes(spaces.Dict(list(members.items())) if self.keyed else members[PLAIN])

    def split(self, observation: Any) -> dict[str, Any]:
        if not self.keyed:
            return {PLAIN: observation}
        if isinstance(self.raw, spaces.Tuple):
            return dict(zip(self.parts, observation, strict=True))
        return {key: observation[key] for key in self.parts}

    def join(self, parts: dict[str, Any]) -> Any:
        """What a learner takes: the one array, or a dict of them."""
        return parts if self.keyed else parts[PLAIN]

    def parts_of(self, joined: Any) -> dict[str, Any]:
        """Undoes `join`."""
        return joined if self.keyed else {PLAIN: joined}


@dataclass
class ActionFormat:
    """A learner's actions are flat, and count from 0."""

    raw: Any

    def __post_init__(self) -> None:
        if not issubclass(type(self.raw), _SUPPORTED):
            names = ", ".join(kind.__name__ for kind in _SUPPORTED)
            raise SettingError(
                "id", f"its actions are a {type(self.raw).__name__} space. Wrap it to take one of: {names}."
            )
        self.kind = _kind(self.raw)
        self.start = getattr(self.raw, "start", 0)
        self._offset, self._batch_shape = bool(np.any(self.start)), (-1, *self.raw.shape)
        self.bytes = 8 * prod(self.raw.shape)
        if self.kind != "Box":
            return
        low, high = self.raw.low, self.raw.high
        if not np.issubdtype(self.raw.dtype, np.floating):
            raise SettingError("id", "its actions are a Box of whole numbers. Make them Discrete or MultiDiscrete.")
        if max(np.abs(low).max(), np.abs(high).max()) >= LARGEST_ACTION_BOUND or (low == high).any():
            raise SettingError(
                "id",
                f"its action bounds, {low} to {high}, are unusable: each must be a real limit, below "
                f"{LARGEST_ACTION_BOUND:,.0f} in size, with room between low and high.",
            )

    @property
    def mask_size(self) -> int:
        """The length of `action_masks()`: one entry for each choice, and two for each bit."""
        return (2 if self.kind == "MultiBinary" else 1) * spaces.flatdim(self.raw)

    def space(self) -> spaces.Space[Any]:
        if self.kind == "Box":
            return spaces.Box(*(bound.reshape(-1).astype(np.float32) for bound in (self.raw.low, self.raw.high)))
        if self.kind == "MultiBinary":
            return spaces.MultiBinary(prod(self.raw.shape))
        return (
            spaces.Discrete(self.raw.n) if self.kind == "Discrete" else spaces.MultiDiscrete(self.raw.nvec.reshape(-1))
        )

    def to_env(self, batch: np.ndarray) -> np.ndarray:
        batch = batch.reshape(self._batch_shape)
        return self.cast(batch + self.start if self._offset else batch)

    def cast(self, batch: np.ndarray) -> np.ndarray:
        batch = batch.astype(self.raw.dtype)
        # A float32 bound can lie just outside a float64 one.
        return batch.clip(self.raw.low, self.raw.high) if batch.dtype.char == "d" else batch
