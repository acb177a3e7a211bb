"""Lets training reach a checkpoint before Ctrl-C or SIGTERM stops it."""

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
            self._earlier = {number: signal.signal(number, self._note) for number in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._earlier.items():
            signal.signal(number, handler)

    def _note(self, number: int, _: object) -> None:
        # Schedulers and `timeout` may send SIGTERM twice, and only a person presses Ctrl-C again.
        if self.signal_number is not None and number == signal.SIGINT:
            raise Interrupted(number)
        self.signal_number = number
