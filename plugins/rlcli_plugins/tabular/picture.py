"""Draws a table's values and its policy: on the grid, if the task has one, and otherwise by state number."""

from typing import Any

import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv
from gymnasium.spaces import Discrete
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

# As (rows, columns).
_LEFT, _DOWN, _RIGHT, _UP = (0, -1), (1, 0), (0, 1), (-1, 0)
_MOVES = {_LEFT: ("left", "#a6cee3"), _DOWN: ("down", "#fdd49e"), _RIGHT: ("right", "#c7e9c0"), _UP: ("up", "#dadaeb")}
_WALL, _WALL_COLOUR, _END_COLOUR = "#", "#777777", "#f3f3f0"
# The longest side on which a number, and an arrow, still fits in every cell.
_MOST_NUMBERS, _MOST_ARROWS = 12, 32


def _grid_of(env: Any) -> tuple[np.ndarray, Any] | None:
    """The symbol of each cell in which no action is taken, and each action's move."""
    if hasattr(env, "grid_marks"):
        return env.grid_marks(), env.moves
    if isinstance(env, FrozenLakeEnv):
        cells = np.asarray(env.desc).astype(str)
        return np.where(np.isin(cells, ["H", "G"]), cells, ""), (_LEFT, _DOWN, _RIGHT, _UP)
    if isinstance(env, CliffWalkingEnv):
        marks = np.full(env.shape, "")
        marks[-1, 1:], marks[-1, -1] = "C", "G"
        return marks, (_UP, _RIGHT, _DOWN, _LEFT)
    return None


def draw_table(figure: Any, env: Any, action_values: np.ndarray, choices: np.ndarray, when: str) -> None:
    left, right = figure.subplots(1, 2)
    left.set_title(f"Values{when}")
    right.set_title(f"Policy{when}")
    for axis in (left.xaxis, right.xaxis, right.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    marks, moves = _grid_of(env) or (np.zeros(0), ())
    if (marks.size, len(moves)) == action_values.shape:
        _draw_values(left, marks, action_values.max(1).reshape(marks.shape))
        _draw_moves(right, marks, moves, choices.reshape(marks.shape))
    else:
        _draw_plainly(left, right, env, action_values, choices)


def _draw_plainly(left: Any, right: Any, env: Any, action_values: np.ndarray, choices: np.ndarray) -> None:
    states, actions = (
        np.arange(count) + (space.start if isinstance(space, Discrete) else 0)
        for space, count in zip((env.observation_space, env.action_space), action_values.shape, strict=True)
    )
    if len(states) == 1:
        left.bar(actions, action_values[0])
    else:
        left.plot(states, action_values.max(1), ".", rasterized=True)
    left.set(xlabel="action" if len(states) == 1 else "state", ylabel="value")
    right.plot(states, actions[choices], ".", rasterized=True)
    right.set(xlabel="state", ylabel="action", ylim=(actions[0] - 0.5, actions[-1] + 0.5))


def _draw_marks(axes: Any, marks: np.ndarray) -> None:
    shades = np.ma.masked_where(marks == "", marks == _WALL)
    axes.imshow(shades, cmap=ListedColormap([_END_COLOUR, _WALL_COLOUR]), vmin=0, vmax=1, interpolation="nearest")
    axes.set_axis_off()
    axes.set_anchor("N")
    if (side := max(marks.shape)) <= _MOST_ARROWS:
        style = {"ha": "center", "va": "center", "size": min(200 / side, 20), "weight": "bold", "parse_math": False}
        for row, column in np.argwhere((marks != "") & (marks != _WALL)):
            axes.text(column, row, marks[row, column], **style)


def _draw_values(axes: Any, marks: np.ndarray, values: np.ndarray) -> None:
    image = axes.imshow(np.ma.masked_where(marks != "", values), cmap="viridis", interpolation="nearest")
    axes.figure.colorbar(image, ax=axes, location="bottom", shrink=0.7, pad=0.02)
    _draw_marks(axes, marks)
    if (side := max(marks.shape)) <= _MOST_NUMBERS:
        for row, column in np.argwhere(marks == ""):
            colour = "black" if image.norm(value := values[row, column]) > 0.5 else "white"
            axes.text(column, row, f"{value:.3g}", ha="center", va="center", size=min(80 / side, 14), color=colour)


def _draw_moves(axes: Any, marks: np.ndarray, moves: Any, choices: np.ndarray) -> None:
    names, colours = zip(*(_MOVES[move] for move in moves), strict=True)
    axes.imshow(choices, cmap=ListedColormap(colours), vmin=0, vmax=len(moves) - 1, interpolation="nearest")
    _draw_marks(axes, marks)
    patches = [Patch(color=colour, label=name) for name, colour in zip(names, colours, strict=True)]
    axes.legend(handles=patches, ncols=len(moves), loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False)
    gap = -(-max(marks.shape) // _MOST_ARROWS)
    rows, columns = (gap * index for index in np.nonzero(marks[::gap, ::gap] == ""))
    down, across = 0.6 * gap * np.array(moves)[choices[rows, columns]].T
    in_cells = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "x", "width": 0.06 * gap}
    axes.quiver(columns, rows, across, down, pivot="middle", **in_cells)
