"""Times whole processes."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_megabytes: float


def measure(command: Command, may_fall_short: bool = False) -> Cost:
    """Runs the command in an empty folder. The peak is that of its largest process."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        if status and not ("Claim not met" in (said := output.read()) and may_fall_short):
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{said[-3000:]}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def in_alternation(commands: Sequence[Command], repeats: int) -> list[list[Cost]]:
    """Each command's costs. Taking turns, in a rotating order, spreads any drift of the machine over all of them."""
    costs: list[list[Cost]] = [[] for _ in commands]
    for turn in range(repeats):
        for offset in range(len(commands)):
            index = (turn + offset) % len(commands)
            costs[index].append(measure(commands[index]))
    return costs


def typical(costs: Sequence[Cost]) -> float:
    return median(cost.seconds for cost in costs)


def seconds_cell(costs: Sequence[Cost], digits: int = 1) -> str:
    times = [cost.seconds for cost in costs]
    spread = f" ({min(times):.{digits}f} to {max(times):.{digits}f})" if len(times) > 1 else ""
    return f"{typical(costs):.{digits}f}{spread}"
