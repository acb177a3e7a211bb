"""Lets training reach a checkpoint before a signal stops it."""

import os
import signal
import threading
from typing import Any, Self

from rlcli.errors import Interrupted


class StopRequest:
    """Inside its block, a first signal sets `signal_number`, and a second stops at once."""

    def __init__(self) -> None:
        self.signal_number: int | None = None
        self._earlier: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            # A closed terminal sends SIGHUP, unless nohup has said to ignore it.
            hangup = [signal.SIGHUP] if os.name == "posix" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL else []
            self._earlier = {n: signal.signal(n, self._note) for n in (signal.SIGINT, signal.SIGTERM, *hangup)}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._earlier.items():
            signal.signal(number, handler)

    def _note(self, number: int, _: object) -> None:
        # Schedulers and `timeout` may send SIGTERM twice, and only a person presses Ctrl-C again.
        if self.signal_number is not None and number == signal.SIGINT:
            raise Interrupted(number)
        self.signal_number = number
