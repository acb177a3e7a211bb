"""Closed courses on the level, taken at a constant speed."""

import numpy as np

from rlcli.tasks.tracking import CLOCK

LOOPS = ("figure_eight", "circle")


def loop(course: str, radius: float, speed: float) -> tuple[np.ndarray, np.ndarray]:
    """The two coordinates and the heading at each time of the clock. A figure of eight is four radii long."""
    angle = np.linspace(0, 2 * np.pi, 20_001)
    if course == "circle":
        points = radius * np.array([np.sin(angle), -np.cos(angle)])
    else:
        points = radius * np.array([2 * np.sin(angle), np.sin(2 * angle)])
    along = np.append(0, np.cumsum(np.linalg.norm(np.diff(points), axis=0)))
    place, ahead, behind = (
        np.array([np.interp(speed * (CLOCK + lead), along[:-1], row[:-1], period=along[-1]) for row in points])
        for lead in (0, 0.05, -0.05)
    )
    return place, np.unwrap(np.arctan2(*(ahead - behind)[::-1]))
