"""Draws MuJoCo scenes with OpenGL in a child process.

There a broken driver can crash, hang or print without harm, MUJOCO_GL can still be chosen although this process has
imported MuJoCo, and the context of an environment that observes its own pixels is left alone.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from rlcli.errors import RunError

WORKER = Path(__file__).with_name("opengl_worker.py")
TURNED_OFF = ("disable", "disabled", "off", "false", "0")
LEFT_OPEN = ("", "enable", "enabled", "on", "true", "1")
START_SECONDS = 30
HOW_TO_GET = "For OpenGL, install EGL (libegl1 on Debian), and leave MUJOCO_GL unset."


class OpenGL:
    def __init__(self, backend: str) -> None:
        """Raises `RunError` unless the backend draws a test picture."""
        self._backend = backend
        variables = {name: value for name, value in os.environ.items() if name != "PYOPENGL_PLATFORM"}
        self._process = subprocess.Popen(
            [sys.executable, "-P", WORKER],
            env=variables | {"MUJOCO_GL": backend},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the parent. The child ends when its input closes.
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        deadline = threading.Timer(START_SECONDS, self._process.kill)
        deadline.start()
        try:
            in_software = self._ask("check")
        except BaseException:
            self.close()
            raise
        finally:
            deadline.cancel()
        self.description = f"OpenGL ({backend}, {'software' if in_software else 'hardware'})"

    def load(self, model: Any, view: dict[str, Any], width: int, height: int, plain: bool) -> None:
        self._ask("load", model, view, width, height, plain)

    def draw(self, model_fields: dict[str, np.ndarray], pose: dict[str, np.ndarray]) -> np.ndarray:
        return self._ask("draw", model_fields, pose)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._replies.close()
        with suppress(OSError):  # Closing tries again to send a request that the child never read.
            self._requests.close()

    def _ask(self, method: str, *arguments: Any) -> Any:
        try:
            pickle.dump((method, arguments), self._requests)
            self._requests.flush()
            return pickle.load(self._replies)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise RunError(f"OpenGL ({self._backend}) stopped drawing. Set MUJOCO_GL=off to film without it.") from None


def start_opengl() -> OpenGL | None:
    """The first backend that works, of those that MUJOCO_GL allows."""
    for backend in _backends():
        with suppress(RunError):
            return OpenGL(backend)
    return None


def _backends() -> tuple[str, ...]:
    chosen = os.environ.get("MUJOCO_GL", "").lower().strip()
    if chosen in TURNED_OFF:
        return ()
    if chosen not in LEFT_OPEN:
        return (chosen,)
    return {"linux": ("egl", "glfw", "osmesa"), "darwin": ("cgl",)}.get(sys.platform, ("glfw",))
