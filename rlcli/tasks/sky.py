"""Draws a flight, seen from above at a slant. Points are columns of north, east and down."""

from collections.abc import Sequence

import numpy as np

from rlcli.tasks import canvas

_TURN, _SLANT = np.radians(70), np.radians(28)
_VIEW = np.array([[np.sin(_TURN), np.cos(_TURN), 0], [np.cos(_TURN), -np.sin(_TURN), 0]]) * [[1], [np.sin(_SLANT)]]
_VIEW[1, 2] = -np.cos(_SLANT)
_FAINT, _SHADOW = (226, 228, 222), (185, 195, 210)


def scene(course: np.ndarray, path: np.ndarray, width: float, height: float) -> canvas.Canvas:
    """The course and the path taken, over a grid that lies `height` below the origin."""
    picture, edge = canvas.Canvas((0, -height / 3), width), width / 3
    for across in np.linspace(-edge, edge, 7):
        picture.line((_VIEW @ [[across] * 2, [-edge, edge], [height] * 2]).T, _FAINT, 1)
        picture.line((_VIEW @ [[-edge, edge], [across] * 2, [height] * 2]).T, _FAINT, 1)
    shadow = path * [[1], [1], [0]] + [[0], [0], [height]]
    picture.line((_VIEW @ np.column_stack([shadow, path[:, -1]])).T, _SHADOW, 1)
    picture.line((_VIEW @ course).T, canvas.GOAL, 2)
    picture.line((_VIEW @ path).T, canvas.BODY, 1)
    return picture


def vehicle(
    picture: canvas.Canvas, place: np.ndarray, axes: np.ndarray, outline: Sequence[np.ndarray], colour: canvas.Colour
) -> None:
    for stroke in outline:
        picture.line((_VIEW @ (place[:, None] + axes @ stroke)).T, colour, 2)
