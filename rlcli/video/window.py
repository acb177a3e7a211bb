"""A window that plays frames at real speed."""

import os
import sys
import time
from fractions import Fraction

import numpy as np

from rlcli.errors import InputError

NO_DISPLAY = "There is no display to open a window on. Record a file instead, with --video run.mp4."
INVISIBLE_DRIVERS = ("dummy", "offscreen", "evdev")
SMALLEST_SIDE = 480
LONGEST_CATCH_UP_SECONDS = 0.5


class Window:
    shortest_frame = Fraction(1, 60)

    def __init__(self) -> None:
        # Asked to search for a display that is not there, SDL prints errors of its own.
        if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"))):
            raise InputError(NO_DISPLAY)
        import pygame  # Not before now, when its banner has been turned off.

        self._pygame = pygame
        pygame.display.quit()  # Earlier filming may have left it on an invisible driver.
        try:
            pygame.display.init()
        except pygame.error:
            raise InputError(NO_DISPLAY) from None
        if pygame.display.get_driver() in INVISIBLE_DRIVERS:
            self.close()
            raise InputError(NO_DISPLAY)
        self.frames_shown = 0
        self.is_late = False

    def show(self, frame: np.ndarray, seconds: Fraction) -> None:
        pygame = self._pygame
        height, width = frame.shape[:2]
        if self.frames_shown == 0:
            zoom = -(-SMALLEST_SIDE // max(width, height))
            pygame.display.set_caption("rlcli")
            self._surface = pygame.display.set_mode((width * zoom, height * zoom))
            self._due = time.monotonic()
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            raise KeyboardInterrupt
        picture = pygame.image.frombytes(frame.tobytes(), (width, height), "RGB")
        self._surface.blit(pygame.transform.scale(picture, self._surface.get_size()), (0, 0))
        pygame.display.flip()
        self.frames_shown += 1
        self._wait(float(seconds))

    def close(self) -> None:
        self._pygame.display.quit()

    def _wait(self, seconds: float) -> None:
        """While the window is late the recorder renders nothing, so a slow renderer costs frames and not speed."""
        self._due += seconds
        lag = time.monotonic() - self._due
        time.sleep(max(0.0, -lag))
        self.is_late = 0 < lag <= LONGEST_CATCH_UP_SECONDS
        if lag > LONGEST_CATCH_UP_SECONDS:
            self._due += lag
