"""The one place where an error becomes a message and an exit status."""

import os
import signal
import sys
import warnings
from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from typing import Any

import typer

from rlcli.errors import InputError, RunError, interrupt

FAILED, WRONG_INPUT = 1, 2
_MOST_PROBLEMS_SHOWN = 50


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        earlier = signal.signal(signal.SIGTERM, interrupt)
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                command(**options)
        except BrokenPipeError:
            raise
        except (InputError, RunError, OSError, MemoryError, KeyboardInterrupt) as error:
            if os.environ.get("RLCLI_TRACEBACK"):
                raise
            raise typer.Exit(_report(error, options.get("as_json", False))) from None
        finally:
            signal.signal(signal.SIGTERM, earlier)

    return run


def _report(error: BaseException, as_json: bool) -> int:
    from rlcli.cli.output import say, show_json

    status, lines, details = FAILED, [str(error) or "The machine ran out of memory."], {}
    if isinstance(error, InputError):
        status, lines = WRONG_INPUT, [str(problem) for problem in error.problems[:_MOST_PROBLEMS_SHOWN]]
        lines += [f"And {more:,} more."] if (more := len(error.problems) - len(lines)) else []
        details = {"problems": [asdict(problem) for problem in error.problems]}
    elif isinstance(error, KeyboardInterrupt):
        status, lines = 128 + getattr(error, "signal_number", signal.SIGINT), [str(error) or "Stopped."]
    elif isinstance(error, OSError) and error.strerror:
        lines = [f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."]
    say("\n".join(lines), "yellow" if status > 128 else "red", stderr=True)
    if as_json:
        show_json({"error": "\n".join(lines)} | details)
    return status
