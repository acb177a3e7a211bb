"""The rlcli command, which also adds its seconds inside environments to the file that is named first."""

import atexit
import sys
from pathlib import Path
from time import perf_counter
from typing import Any

from rlcli.cli.app import main
from rlcli.environments.task import Scorekeeper

seconds, report, build = 0.0, Path(sys.argv.pop(1)), Scorekeeper.__init__


def _timed(keeper: Scorekeeper, env: Any) -> None:
    step = env.step

    def timed_step(action: Any) -> Any:
        global seconds
        started = perf_counter()
        outcome = step(action)
        seconds += perf_counter() - started
        return outcome

    env.step = timed_step
    build(keeper, env)


def _report() -> None:
    with report.open("a") as file:
        print(seconds, file=file)


Scorekeeper.__init__ = _timed  # type: ignore[method-assign,assignment]
atexit.register(_report)
main()
