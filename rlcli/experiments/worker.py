"""A process that trains one run after another, so that a crash in one is the end of no other."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress

from rlcli.experiments.jobs import DIED, ENDED, Event, Job


class Worker:
    def __init__(self) -> None:
        # Not multiprocessing, which would run the caller's script again. It finds modules where the caller does.
        command = [sys.executable, "-P", "-m", "rlcli.experiments.serving"]
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables)

    @property
    def is_alive(self) -> bool:
        return self.process.poll() is None

    def events(self, job: Job) -> Iterator[Event]:
        """The last is ENDED or DIED, with the cause of any failure."""
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(job, self.process.stdin)
            self.process.stdin.flush()
            while (event := pickle.load(self.process.stdout))[0] != ENDED:
                yield event
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            status = self.process.wait()
            cause = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            event = DIED, f"Its process {cause}." if status else "Its process was stopped."
        yield event

    def stop(self) -> None:
        """It writes a checkpoint first."""
        self.process.terminate()

    def close(self) -> None:
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        self.process.stdout.close()
        self.process.wait()
