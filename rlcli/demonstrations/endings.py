"""Where the episodes of a recording end, and what ended them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rlcli.demonstrations.recording import BadFile, Recording


@dataclass(frozen=True)
class Flags:
    """Each has a truth value for each step, or is None where the source lacks it."""

    terminated: np.ndarray | None = None
    truncated: np.ndarray | None = None
    done: np.ndarray | None = None


def find_stops(recording: Recording, flags: Flags, limit: int | None, jumps: np.ndarray | None) -> np.ndarray:
    """The step after each episode's last. `jumps` marks further last steps."""
    steps = len(recording.actions)
    last = np.zeros(steps, bool) if jumps is None else jumps.copy()
    if recording.stops is not None:
        # Flags cut nothing here: robomimic sets `dones` at every step that counts as a success.
        last[recording.stops - 1] = True
        return np.flatnonzero(last) + 1
    for flag in (flags.terminated, flags.truncated, flags.done):
        if flag is not None:
            last |= flag
    last[-1] = True
    stops = np.flatnonzero(last) + 1
    if limit is None or flags.truncated is not None or flags.done is not None or jumps is not None:
        return stops
    if flags.terminated is None:
        if len(next(iter(recording.observations.values()))) == steps + 1:
            return stops
        if steps > limit and steps % limit and not recording.next_observations:
            raise BadFile(
                recording.place,
                f"nothing marks where episodes end, and its {steps:,} steps are neither within the time limit, "
                f"{limit:,}, nor a multiple of it. Add end flags, or raise `environment.max_episode_steps`.",
            )
    # Nothing marks the time-outs, so they are counted.
    for start, stop in pairwise([0, *stops]):
        last[start + limit - 1 : stop : limit] = True
    return np.flatnonzero(last) + 1


def find_finals(recording: Recording, stops: np.ndarray) -> np.ndarray:
    """For each episode, whether the observations have a row for where its last action led."""
    if recording.precedes_final is not None:
        return recording.precedes_final[stops - 1]
    steps, episodes = len(recording.actions), len(stops)
    first = next(iter(recording.observations.values()))
    extra = len(first) - steps
    if extra not in (0, 1, episodes):
        raise BadFile(
            recording.place,
            f"`{first.name}` has {len(first):,} rows, for {steps:,} actions in {episodes:,} episodes. "
            f"It must have {steps:,}, or {steps + episodes:,} with each episode's final observation.",
        )
    # A single extra row closes a stream in which each episode's last step leads to the next one's first.
    return np.arange(episodes) >= episodes - extra


def find_terminated(flags: Flags, stops: np.ndarray, limit: int | None, ends: str | None) -> np.ndarray | None:
    terminated, truncated, done = (
        None if flag is None else flag[stops - 1] for flag in (flags.terminated, flags.truncated, flags.done)
    )
    if truncated is not None and terminated is not None:
        return terminated
    if truncated is not None and done is not None:
        return done & ~truncated
    early = np.diff(stops, prepend=0) < (limit or np.inf)
    if terminated is not None:
        # With no flag for time-outs beside it, many writers set this one for them too.
        return terminated & early
    if done is not None:
        return done & early & (ends != "truncated")
    if truncated is not None:
        early &= ~truncated
    return None if ends is None and early.any() else early & (ends == "terminated")
