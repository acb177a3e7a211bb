"""The names and arrangements that libraries give to the arrays of an .npz or HDF5 file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rlcli.demonstrations.members import column, observation_columns
from rlcli.demonstrations.recording import BadFile, Column, Recording
from rlcli.demonstrations.sources import natural_order
from rlcli.demonstrations.values import scalars
from rlcli.environments.formats import ObservationFormat

Group = Mapping[str, Any]

_NAMES = {
    "observations": ("observations", "obs"),
    "next_observations": ("next_observations", "next_obs"),
    "actions": ("actions", "acts"),
    "rewards": ("rewards", "rews"),
    "terminated": ("terminations", "terminals", "terminated"),
    "truncated": ("truncations", "timeouts", "truncated"),
    "done": ("dones", "done"),
}


def count_steps(file: str, root: Group) -> int:
    return sum(len(_actions(place, group)) for place, _, group in _groups(file, root))


def recordings(file: str, root: Group, observations: ObservationFormat, keys: Sequence[str]) -> Iterator[Recording]:
    for place, episode, group in _groups(file, root):
        _require(place, group, "observations")
        columns: dict[str, Any] = {"actions": _actions(place, group)}
        for role in _NAMES:
            if role not in columns and (name := _name(group, role)):
                if role.endswith("observations"):
                    columns[role] = observation_columns(place, name, group[name], observations, keys)
                else:
                    columns[role] = column(place, name, group[name])
        recording = Recording(file, **columns)
        steps = len(recording.actions)
        if episode:
            yield replace(recording, stops=np.array([steps]), names=[episode])
        elif "indices" in group:
            yield _with_indices(recording, group)
        elif "episode_starts" in group:
            starts = scalars(file, column(file, "episode_starts", group["episode_starts"]), steps, "actions")
            yield replace(recording, stops=np.append(np.flatnonzero(starts[1:]) + 1, steps))
        else:
            yield recording


def _groups(file: str, root: Group) -> Iterator[tuple[str, str, Group]]:
    """The place, name and arrays of each of robomimic's or Minari's episodes; otherwise those of the whole file."""
    parent = root["data"] if "data" in root and not _name(root, "actions") else root
    names = parent if isinstance(parent, Mapping) else ()
    episodes = sorted((name for name in names if re.fullmatch(r"(demo|episode)_\d+", name)), key=natural_order)
    if not episodes:
        yield file, "", root
    for name in episodes:
        if not isinstance(group := parent[name], Mapping):
            raise BadFile(file, f"`{name}` must be a group that holds observations and actions.")
        yield f"{file}, episode {name}", name, group


def _name(group: Group, role: str) -> str | None:
    return next((name for name in _NAMES[role] if name in group), None)


def _require(place: str, group: Group, role: str) -> str:
    if name := _name(group, role):
        return name
    wanted, held = " or ".join(f"`{name}`" for name in _NAMES[role]), ", ".join(list(group)[:30]) or "nothing"
    raise BadFile(place, f"there is no array called {wanted}. It holds {held}.")


def _actions(place: str, group: Group) -> Column:
    name = _require(place, group, "actions")
    actions = column(place, name, group[name])
    if not len(actions):
        raise BadFile(place, f"`{name}` has no rows.")
    return actions


def _with_indices(recording: Recording, group: Group) -> Recording:
    """imitation lists the first step of each episode but the first, and has one flag for each episode."""
    file, steps = recording.file, len(recording.actions)
    indices = column(file, "indices", group["indices"])
    stops = np.append(scalars(file, indices, len(indices), "indices"), steps)
    if (wrong := ~(np.diff(stops, prepend=0) > 0) | (stops != np.floor(stops))).any():
        raise BadFile(
            f"{file}, episode {wrong.argmax()}", f"`indices` must be whole numbers that rise from 1 to below {steps:,}."
        )
    stops = stops.astype(np.int64)
    if "terminal" not in group:
        return replace(recording, stops=stops)
    terminal = scalars(file, column(file, "terminal", group["terminal"]), len(stops), "episodes")
    done = np.zeros(steps, terminal.dtype)
    done[stops - 1] = terminal
    return replace(recording, stops=stops, done=Column("terminal", done))
