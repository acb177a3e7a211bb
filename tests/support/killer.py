"""Trains recipe.yaml into `whole`, and again into `killed` under SIGKILL. Prints the step of each kill's checkpoint.

Each attempt is a fork of this process, which saves importing torch twenty times.
"""

import json
import os
import random
import signal
import sys
import time
from pathlib import Path

import torch._dynamo  # noqa: F401

import rlcli.algorithms.sb3.off_policy
import rlcli.runs.training  # noqa: F401
from rlcli.cli.app import app
from rlcli.runs.checkpoints import Checkpoints


def attempt(out, linger=False):
    if child := os.fork():
        return child
    sys.stdout = sys.stderr
    status = app(["train", "recipe.yaml", "--out", out, "--continue"], standalone_mode=False)
    if linger and not status:
        signal.pause()
    os._exit(status or 0)


def logged_step():
    metrics = Path("killed/metrics.csv")
    last = metrics.read_text().splitlines()[-1].partition(",")[0] if metrics.exists() else ""
    return int(last) if last.isdigit() else 0


steps, kills, chance = int(sys.argv[1]), int(sys.argv[2]), random.Random(sys.argv[3])
assert os.waitpid(attempt("whole"), 0)[1] == 0
checkpoints = []
for number, target in enumerate(sorted(chance.uniform(0, 0.9 * steps) for _ in range(kills))):
    child = attempt("killed", linger=True)
    # Every fourth kill falls on the start-up: making the run, restoring it, or rolling its logs back.
    while number % 4 and logged_step() < target:
        assert os.waitpid(child, os.WNOHANG) == (0, 0), "an attempt ended by itself"
        time.sleep(0.002)
    time.sleep(chance.uniform(0, 0.03 if number % 4 else 0.25))
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    progress = Checkpoints(Path("killed")).progress()
    checkpoints.append(progress.step if progress else 0)
assert os.waitpid(attempt("killed"), 0)[1] == 0
print(json.dumps(checkpoints))
