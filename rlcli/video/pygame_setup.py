"""The environment variables under which pygame draws."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

# Left alone, pygame prints a banner, complains of a missing sound card and swallows SIGTERM.
_QUIET = {"PYGAME_HIDE_SUPPORT_PROMPT": "1", "SDL_AUDIODRIVER": "dummy", "SDL_NO_SIGNAL_HANDLERS": "1"}


@contextmanager
def quiet_pygame(*, display: bool) -> Iterator[None]:
    defaults = _QUIET | ({} if display else {"SDL_VIDEODRIVER": "dummy"})
    added = {name: value for name, value in defaults.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
