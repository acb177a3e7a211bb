"""Reads a recording's arrays into checked episodes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from gymnasium import spaces

from rlcli.demonstrations.endings import Flags, find_finals, find_stops, find_terminated
from rlcli.demonstrations.episodes import Demonstrations
from rlcli.demonstrations.recording import BadFile, Column, Recording
from rlcli.demonstrations.values import Locate, blocks, check_rows, check_shape, scalars
from rlcli.environments.facts import TaskFacts
from rlcli.environments.formats import Part
from rlcli.recipe.demonstrations import DemonstrationSettings

_REWARD, _FLAG = Part(spaces.Box(-np.inf, np.inf, ())), Part(spaces.Discrete(2))


class Assembly:
    """Cuts the recording into episodes by its flags and headers. `read` then takes the first of them."""

    def __init__(self, recording: Recording, settings: DemonstrationSettings, task: TaskFacts, first: int) -> None:
        """`first` is the number, within its file, of the recording's first episode."""
        self.recording, self.first = recording, first
        self.parts, self.action = task.observations.parts, Part(task.actions.raw)
        self._check_headers()
        self.flags = {
            role: replace(flag, rows=scalars(recording.place, flag, len(recording.actions), "actions"))
            for role in ("terminated", "truncated", "done")
            if (flag := getattr(recording, role)) is not None
        }
        self.raised = Flags(**{role: flag.rows != 0 for role, flag in self.flags.items()})
        self.limit, self.ends = task.max_episode_steps, settings.ends
        self._cut(None)
        if settings.split_at_jumps:
            self._cut(self._jumps())

    def _check_headers(self) -> None:
        recording, place, steps = self.recording, self.recording.place, len(self.recording.actions)
        first = next(iter(recording.observations.values()))
        for key, column in recording.observations.items():
            check_shape(place, column, self.parts[key])
            check_rows(place, column, len(first), f"rows of `{first.name}`")
        for key, column in (recording.next_observations or {}).items():
            check_shape(place, column, self.parts[key])
            check_rows(place, column, len(first), f"rows of `{first.name}`")
        check_shape(place, recording.actions, self.action)
        for other in (recording.rewards, *(recording.next_observations or {}).values()):
            if other is not None:
                check_rows(place, other, steps, "actions")
        if recording.rewards is not None:
            check_shape(place, recording.rewards, _REWARD)

    def _cut(self, jumps: np.ndarray | None) -> None:
        self.stops = find_stops(self.recording, self.raised, self.limit, jumps)
        self.stored_final = find_finals(self.recording, self.stops)

    def _jumps(self) -> np.ndarray:
        if not self.recording.next_observations:
            raise BadFile(self.recording.place, "`split_at_jumps` needs next observations, and there are none.")
        jumps = np.zeros(len(self.recording.actions), bool)
        for key, following in self.recording.next_observations.items():
            seen = self._whole(self.recording.observations[key], self.parts[key], len(jumps))
            for rows, block in blocks(following, self.parts[key], len(jumps) - 1, self._locator(self.stops)):
                jumps[rows] |= _differ(block, seen[1:][rows])
        return jumps

    def read(self, episodes: int | None, reserve: Callable[[int], None]) -> Demonstrations:
        """`reserve` is told the number of steps before any memory is taken for them."""
        recording, stops, stored_final = self.recording, self.stops[:episodes], self.stored_final[:episodes]
        steps = int(stops[-1])
        reserve(steps)
        for flag in self.flags.values():
            self._whole(flag, _FLAG, steps)
        observed = {key: self._observations(key, stops, stored_final) for key in self.parts}
        return Demonstrations(
            observations={key: seen for key, (seen, _) in observed.items()},
            actions=self._whole(recording.actions, self.action, steps, is_action=True),
            rewards=None if recording.rewards is None else self._whole(recording.rewards, _REWARD, steps),
            lengths=np.diff(stops, prepend=0),
            final_observations={key: final for key, (_, final) in observed.items()},
            has_final=stored_final | bool(recording.next_observations),
            terminated=find_terminated(self.raised, stops, self.limit, self.ends),
        )

    def _whole(self, column: Column, part: Part, steps: int, is_action: bool = False) -> np.ndarray:
        array = np.empty((steps, *part.raw.shape), part.dtype)
        for rows, block in blocks(column, part, steps, self._locator(self.stops), is_action):
            array[rows] = block
        return array

    def _observations(self, key: str, stops: np.ndarray, stored_final: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        part, column = self.parts[key], self.recording.observations[key]
        seen, final = (np.empty((count, *part.raw.shape), part.dtype) for count in (stops[-1], len(stops)))
        row_stops, filled = stops + np.cumsum(stored_final), 0
        is_step = np.ones(row_stops[-1], bool)
        is_step[row_stops[stored_final] - 1] = False
        for rows, block in blocks(column, part, len(is_step), self._locator(row_stops)):
            kept = block[is_step[rows]]
            seen[filled : filled + len(kept)] = kept
            filled += len(kept)
            _take_last_rows(final, row_stops, rows, block)
        if self.recording.next_observations:
            following, locate = self.recording.next_observations[key], self._locator(stops)
            for rows, block in blocks(following, part, len(seen), locate):
                after = seen[1:][rows]
                jumps = rows.start + np.flatnonzero(_differ(block[: len(after)], after))
                if len(unmarked := jumps[~np.isin(jumps + 1, stops)]):
                    raise BadFile(
                        locate(following, unmarked[0]),
                        f"`{following.name}` differs from the following row of `{column.name}`, yet no episode ends "
                        "here. An end is unmarked, or rows are missing or shuffled. To start a new episode at each "
                        "such row, set `split_at_jumps: true`.",
                    )
                _take_last_rows(final, stops, rows, block)
        return seen, final

    def _locator(self, row_stops: np.ndarray) -> Locate:
        def locate(column: Column, row: int) -> str:
            recording, index = self.recording, int(np.searchsorted(row_stops, row, "right"))
            episode: object = self.first + index
            if recording.names and recording.stops is not None:
                episode = recording.names[np.searchsorted(recording.stops, self.stops[index])]
            where = f"row {row}" if column.lines is None else f"line {column.lines[row]}"
            return f"{recording.file}, episode {episode}, {where}"

        return locate


def _take_last_rows(final: np.ndarray, stops: np.ndarray, rows: slice, block: np.ndarray) -> None:
    ending = slice(*np.searchsorted(stops, [rows.start, rows.stop], "right"))
    final[ending] = block[stops[ending] - 1 - rows.start]


def _differ(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each row. One copy may have been rounded differently from the other."""
    axes = tuple(range(1, first.ndim))
    differ = (first != second).any(axis=axes)
    if first.dtype.kind == "f":
        differ[differ] = ~np.isclose(first[differ], second[differ], rtol=1e-5, atol=1e-6).all(axis=axes)
    return differ
