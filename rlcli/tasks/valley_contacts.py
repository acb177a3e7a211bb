"""Where the mountain car's box meets its track of straight segments, by Box2D's rules."""

from typing import NamedTuple

import numpy as np

from rlcli.tasks.values import Value, choose

LENGTH, HEIGHT, SEGMENTS = 0.4, 0.2, 200
# Turns are measured at this radius, where they have the same inertia as shifts.
GYRATION = ((LENGTH**2 + HEIGHT**2) / 12) ** 0.5
# Box2D's shapes touch from this far apart.
_REACH = 0.02
# A contact that does not touch is taken to be opening so quickly that it needs no push.
_APART = 1e3
# Box2D pushes along the box's own normal if it is this near the segment's, and the deeper by this margin.
_PARALLEL, _RELATIVE_MARGIN, _ABSOLUTE_MARGIN = 1 - np.radians(2).item(), 0.98, 0.001

# Along x, along y, and a turn.
Motion = tuple[Value, Value, Value]


def dot(first: Motion, second: Motion) -> Value:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


def track_height(x: Value, valley_width: Value) -> Value:
    return 1 - np.cos(2 * np.pi / valley_width * x)


class Contact(NamedTuple):
    """`out` and `up` lead to it from the box's centre."""

    out: Value
    up: Value
    normal_x: Value
    normal_y: Value
    gap: Value

    def lift(self) -> Motion:
        return self.normal_x, self.normal_y, (self.out * self.normal_y - self.up * self.normal_x) / GYRATION

    def opening(self, velocity: Motion) -> Value:
        return choose(self.gap > _REACH, _APART, dot(self.lift(), velocity))

    def slip(self) -> Motion:
        return -self.normal_y, self.normal_x, (self.out * self.normal_x + self.up * self.normal_y) / GYRATION


class End:
    """One end of the box: `side` is 1 for the front, and -1 for the rear."""

    def __init__(self, side: int, x: Value, y: Value, sin: Value, cos: Value, valley_width: Value) -> None:
        out, up = HEIGHT / 2 * sin + side * LENGTH / 2 * cos, side * LENGTH / 2 * sin - HEIGHT / 2 * cos
        self._sin, self._cos, self._valley_width = sin, cos, valley_width
        self._outwards = side / SEGMENTS * valley_width
        # The track's first vertex beneath the box.
        self._vertex_x = np.floor((x + out) / self._outwards) * self._outwards
        self._vertex_y = track_height(self._vertex_x, valley_width)
        self._vertex_out, self._vertex_up = self._vertex_x - x, self._vertex_y - y
        self._beyond, self._above = out - self._vertex_out, up - self._vertex_up
        self.corner = Contact(out, up, *self._segment(self._outwards)[1:])

    def _segment(self, run: Value) -> tuple[Value, Value, Value, Value]:
        """For a segment that starts at the vertex: its rise, its normal, and the corner's distance from its line."""
        rise = track_height(self._vertex_x + run, self._valley_width) - self._vertex_y
        slope = rise / run
        normal_y = 1 / np.sqrt(1 + slope * slope)
        normal_x = -slope * normal_y
        return rise, normal_x, normal_y, self._beyond * normal_x + self._above * normal_y

    def _underside(self) -> tuple[Contact, Contact]:
        """Both ends of the first segment that lies wholly beneath the box."""
        sin, cos, run = self._sin, self._cos, -self._outwards
        rise, normal_x, normal_y, corner_gap = self._segment(run)
        gap = self._above * cos - self._beyond * sin
        own = (normal_y * cos - normal_x * sin > _PARALLEL) & (gap > _RELATIVE_MARGIN * corner_gap + _ABSOLUTE_MARGIN)
        normal = choose(own, -sin, normal_x), choose(own, cos, normal_y)
        return (
            Contact(self._vertex_out, self._vertex_up, *normal, gap),
            Contact(self._vertex_out + run, self._vertex_up + rise, *normal, gap + run * sin - rise * cos),
        )

    def bearing(self, velocity: Motion) -> Contact:
        """Of the contacts that touch, the one that is closing fastest."""
        best, least = self.corner, self.corner.opening(velocity)
        for contact in self._underside():
            opening = contact.opening(velocity)
            tighter = opening < least
            best, least = choose(tighter, contact, best), choose(tighter, opening, least)
        return Contact(*best)
