"""The wrappers that a recipe may name."""

from typing import Any

import gymnasium as gym

from rlcli.environments import added_wrappers
from rlcli.errors import suggest
from rlcli.recipe.environment import Wrapper
from rlcli.trust import Imports

_PREFIX = "gymnasium.wrappers."
# Each takes plain data, and does nothing outside the environment.
LIBRARY_WRAPPERS = {
    _PREFIX + name: gym.wrappers
    for name in (
        *("ClipReward", "DelayObservation", "DiscretizeAction", "DiscretizeObservation", "FilterObservation"),
        *("FlattenObservation", "FrameStackObservation", "GrayscaleObservation", "MaxAndSkipObservation"),
        *("RescaleAction", "RescaleObservation", "ReshapeObservation", "ResizeObservation", "StickyAction"),
        *("TimeAwareObservation", "TimeLimit"),
    )
} | {f"rlcli.{name}": added_wrappers for name in ("FrameSkip", "FullState", "History", "TimeFeature")}
_INSTEAD = {
    "NormalizeObservation": "Write `normalize: true`, whose statistics are saved with the policy.",
    "NormalizeReward": "Write `normalize: true`, whose statistics are saved with the policy.",
    "RecordVideo": "Record with `rlcli eval RUN --video FILE`.",
    "ClipAction": "Actions are always clipped to their bounds.",
    "AtariPreprocessing": "Atari games are preprocessed by default: see `environment.atari`.",
    "AtariWrapper": "Atari games are preprocessed by default: see `environment.atari`.",
    "Monitor": "Episodes are always counted.",
    "RecordEpisodeStatistics": "Episodes are always counted.",
}


def _bare(name: str) -> str:
    return name.rpartition(".")[2]


def library_name(name: str) -> str | None:
    """The full name of a library wrapper, which may be written without its module and in any letter case."""
    return next((full for full in LIBRARY_WRAPPERS if name.lower() in (full.lower(), _bare(full).lower())), None)


def find_wrapper(name: str, imports: Imports) -> Any:
    """Raises LookupError with a message for the user."""
    if full := library_name(name):
        return getattr(LIBRARY_WRAPPERS[full], _bare(full))
    if own := imports.find_class(name, gym.Wrapper):
        return own
    bare = _bare(name)
    close = suggest(bare, map(_bare, LIBRARY_WRAPPERS))
    hint = f" {_INSTEAD[bare]}" if bare in _INSTEAD else f"{close} For one of your own, list its file under `imports`."
    raise LookupError(f"{name} is not a wrapper that a recipe may use.{hint}")


def arguments_of(wrapper: Wrapper) -> dict[str, Any]:
    """Gymnasium takes a shape only as a tuple, which YAML does not have."""
    is_shape = library_name(wrapper.name) and isinstance(wrapper.kwargs.get("shape"), list)
    return wrapper.kwargs | ({"shape": tuple(wrapper.kwargs["shape"])} if is_shape else {})


def can_transform(wrapper: type) -> bool:
    """Whether a policy trained behind this wrapper may be wrong without it."""
    return not issubclass(wrapper, gym.RewardWrapper | gym.wrappers.TimeLimit)
