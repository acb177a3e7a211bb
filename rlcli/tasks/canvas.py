"""Draws a flat scene, measured in metres with y upwards. It needs no display."""

from collections.abc import Iterable

import numpy as np

Point = tuple[float, float]
Colour = tuple[int, int, int]

PAPER, GROUND, BODY, LIMB = (250, 250, 247), (150, 150, 150), (40, 90, 160), (220, 140, 50)
GOAL, DANGER = (60, 165, 90), (210, 85, 75)
_WIDTH, _HEIGHT = 600, 400
# Shapes are drawn this many times too large, and shrunk, which smooths their edges.
_OVERSAMPLING = 2


class Canvas:
    def __init__(self, centre: Point, width: float) -> None:
        import pygame  # Training draws nothing, and need not load it.

        self._pygame, self._centre, self._scale = pygame, centre, _OVERSAMPLING * _WIDTH / width
        self._surface = pygame.Surface((_OVERSAMPLING * _WIDTH, _OVERSAMPLING * _HEIGHT), depth=32)
        self._surface.fill(PAPER)

    def _pixel(self, point: Point) -> Point:
        (x, y), (across, down) = point, self._surface.get_rect().center
        return across + self._scale * (x - self._centre[0]), down - self._scale * (y - self._centre[1])

    def polygon(self, corners: Iterable[Point], colour: Colour) -> None:
        self._pygame.draw.polygon(self._surface, colour, [self._pixel(corner) for corner in corners])

    def box(self, centre: Point, width: float, height: float, colour: Colour, angle: float = 0.0) -> None:
        offsets = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (width / 2, height / 2)
        sin, cos = np.sin(angle), np.cos(angle)
        self.polygon(offsets @ [(cos, sin), (-sin, cos)] + centre, colour)

    def disc(self, centre: Point, radius: float, colour: Colour) -> None:
        self._pygame.draw.circle(self._surface, colour, self._pixel(centre), self._scale * radius)

    def line(self, points: Iterable[Point], colour: Colour, thickness: int = 2) -> None:
        """The thickness is in pixels."""
        if len(pixels := [self._pixel(point) for point in points]) > 1:
            self._pygame.draw.lines(self._surface, colour, False, pixels, _OVERSAMPLING * thickness)

    def image(self, colours: np.ndarray, centre: Point, cell_size: float) -> None:
        """A grid of square cells, whose first row is the lowest."""
        cells = self._pygame.surfarray.make_surface(colours[::-1].swapaxes(0, 1).astype(np.uint8))
        scaled = self._pygame.transform.scale_by(cells, self._scale * cell_size)
        self._surface.blit(scaled, scaled.get_rect(center=self._pixel(centre)))

    def pixels(self) -> np.ndarray:
        picture = self._pygame.transform.smoothscale(self._surface, (_WIDTH, _HEIGHT))
        return np.ascontiguousarray(self._pygame.surfarray.array3d(picture).swapaxes(0, 1))
