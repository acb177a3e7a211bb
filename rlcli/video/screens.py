"""Sends an environment's frames to a file, a window or both."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import gymnasium as gym

from rlcli.errors import InputError
from rlcli.files import replacing
from rlcli.video.cameras import open_camera
from rlcli.video.encoders import Gif, Mp4
from rlcli.video.pygame_setup import quiet_pygame
from rlcli.video.recorder import Marks, Recorder, Screen
from rlcli.video.window import Window

ENCODERS: dict[str, Callable[[Path], Screen]] = {".mp4": Mp4, ".gif": Gif}
VIDEO_SUFFIXES = tuple(ENCODERS)


@contextmanager
def filming(path: Path | None, watch: bool, marks: Marks | None = None) -> Iterator[Callable[[gym.Env], gym.Env]]:
    """Yields a function that wraps one `rgb_array` environment. The file appears only if the block succeeds."""
    if path is None and not watch:
        yield lambda env: env
        return
    if path is not None and path.suffix.lower() not in ENCODERS:
        raise InputError(f"{path}: the name must end in {' or '.join(VIDEO_SUFFIXES)}.")

    with ExitStack() as stack:
        stack.enter_context(quiet_pygame(display=watch))
        screens: list[Screen] = []
        if watch:
            screens.append(stack.enter_context(closing(Window())))
        if path is not None:
            temporary = stack.enter_context(replacing(path))
            screens.append(stack.enter_context(closing(ENCODERS[path.suffix.lower()](temporary))))

        yield lambda env: Recorder(env, stack.enter_context(closing(open_camera(env))), screens, marks)

        if path is not None and screens[-1].frames_shown == 0:
            raise InputError(f"{path}: there is nothing to film, because the environment took no steps.")
