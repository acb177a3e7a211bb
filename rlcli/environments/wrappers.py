"""The wrappers that a recipe may name."""

from typing import Any

import gymnasium as gym

from rlcli.errors import suggest
from rlcli.trust import Imports

_PREFIX = "gymnasium.wrappers."
# Each takes plain data, and does nothing outside the environment.
LIBRARY_WRAPPERS = tuple(
    _PREFIX + name
    for name in (
        *("ClipReward", "DelayObservation", "DiscretizeAction", "DiscretizeObservation", "FilterObservation"),
        *("FlattenObservation", "FrameStackObservation", "GrayscaleObservation", "MaxAndSkipObservation"),
        *("RescaleAction", "RescaleObservation", "ReshapeObservation", "ResizeObservation", "StickyAction"),
        *("TimeAwareObservation", "TimeLimit"),
    )
)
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


def library_name(name: str) -> str | None:
    """The full name of a library wrapper, which may be written without its module and in any letter case."""
    return next((full for full in LIBRARY_WRAPPERS if full.lower() in (name.lower(), _PREFIX + name.lower())), None)


def find_wrapper(name: str, imports: Imports) -> Any:
    """Raises LookupError with a message for the user."""
    if full := library_name(name):
        return getattr(gym.wrappers, full.removeprefix(_PREFIX))
    if own := imports.find_class(name, gym.Wrapper):
        return own
    bare = name.rpartition(".")[2]
    close = suggest(bare, [full.removeprefix(_PREFIX) for full in LIBRARY_WRAPPERS])
    hint = f" {_INSTEAD[bare]}" if bare in _INSTEAD else f"{close} For one of your own, list its file under `imports`."
    raise LookupError(f"{name} is not a wrapper that a recipe may use.{hint}")


def can_transform(wrapper: type) -> bool:
    """Whether a policy trained behind this wrapper may be wrong without it."""
    return not issubclass(wrapper, gym.RewardWrapper | gym.wrappers.TimeLimit)
