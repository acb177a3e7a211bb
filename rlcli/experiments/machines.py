"""Trains runs side by side: on this machine's cores, or on a cluster."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from rlcli.experiments.jobs import DIED, ENDED, Job, Outcome
from rlcli.experiments.worker import Worker
from rlcli.machine import total_memory, usable_cores
from rlcli.runs.folder import Run
from rlcli.runs.manifest import Manifest
from rlcli.runs.observer import Observer

# torch and the rest, in each process.
_PROCESS_BYTES = 400 * 2**20


class Machines(ABC):
    # The most runs that can train at once.
    slots: int

    def __init__(self) -> None:
        self.stopping = threading.Event()

    @abstractmethod
    def train(self, job: Job, observer: Observer) -> str | None:
        """Called from several threads. Returns the cause of a failure."""

    @abstractmethod
    def stop(self) -> None:
        """Makes each call to `train` return soon."""

    @abstractmethod
    def close(self) -> None: ...

    def train_all(self, jobs: Sequence[Job], observer: Observer) -> list[Outcome]:
        """A run that fails leaves the others alone."""

        def outcome_of(job: Job) -> Outcome:
            is_over = Run.open(job.run).manifest.status in ("finished", "pruned")
            outcome = Outcome.read(job.run, None if is_over else self.train(job, observer))
            if not self.stopping.is_set():
                observer.run_ended(job.run, str(outcome))
            return outcome

        with ThreadPoolExecutor(self.slots) as threads:
            try:
                return list(threads.map(outcome_of, jobs))
            except BaseException:
                self.stopping.set()
                threads.shutdown(wait=False, cancel_futures=True)
                self.stop()
                raise


class ThisMachine(Machines):
    """Without `most`, as many at a time as have cores for their threads, and memory for their experience."""

    def __init__(self, most: int | None) -> None:
        super().__init__()
        self.slots, self._by_size = most or usable_cores(), most is None
        self._workers: list[Worker] = []
        self._busy: dict[Worker, Manifest] = {}
        self._change = threading.Condition()

    def _has_room_for(self, run: Manifest) -> bool:
        runs = [run, *self._busy.values()]
        threads, memory = sum(each.threads for each in runs), sum(each.memory_bytes + _PROCESS_BYTES for each in runs)
        return not (self._busy and self._by_size) or (threads <= self.slots and memory <= 0.9 * total_memory())

    @contextmanager
    def _worker_for(self, run: Manifest) -> Iterator[Worker | None]:
        with self._change:
            self._change.wait_for(lambda: self._has_room_for(run))
            idle = (worker for worker in self._workers if worker not in self._busy and worker.is_alive)
            if worker := None if self.stopping.is_set() else next(idle, None) or Worker():
                self._busy[worker] = run
                self._workers += [worker] * (worker not in self._workers)
        try:
            yield worker
        finally:
            with self._change:
                self._busy.pop(worker, None)  # type: ignore[arg-type]
                self._change.notify_all()

    def train(self, job: Job, observer: Observer) -> str | None:
        with self._worker_for(Run.open(job.run).manifest) as worker:
            if not worker:
                return None
            own = observer.run_started(job.run)
            for name, *arguments in worker.events(job):
                if name not in (ENDED, DIED):
                    getattr(own, name)(*arguments)
        if name == DIED and (run := Run.open(job.run)).manifest.status == "training":
            run.update(status="failed", error=arguments[0])
        return arguments[0]

    def stop(self) -> None:
        with self._change:
            for worker in self._busy:
                worker.stop()

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
