"""Trains runs on Ray. The nodes share no disk: a run travels to its node, and each checkpoint comes back."""

import logging
import os
import re
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from rlcli import files
from rlcli.errors import InputError, describe
from rlcli.experiments import shipping
from rlcli.experiments.jobs import DIED, ENDED, FILES, Event, Job
from rlcli.experiments.machines import Machines
from rlcli.experiments.worker import Worker
from rlcli.recipe.yaml_text import read_yaml
from rlcli.runs import folder, gate
from rlcli.runs.folder import RECIPE, Run
from rlcli.runs.observer import Observer

# A run that keeps losing its worker may be what kills it.
_MOST_LOSSES = 5


def _train_there(contents: dict[str, bytes], job: Job) -> Iterator[Event]:
    with tempfile.TemporaryDirectory(prefix="rlcli-") as scratch, closing(Worker()) as worker:
        for name, content in contents.items():
            files.write_bytes(Path(scratch, name), content)
        for event in worker.events(replace(job, run=Path(scratch), ships=True)):
            yield tuple(part.replace(scratch, str(job.run)) if isinstance(part, str) else part for part in event)


class Cluster(Machines):
    def __init__(self, address: str, most: int | None) -> None:
        super().__init__()
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        self._is_ours = not ray.is_initialized()
        own = {"include_dashboard": False} if address == "local" else {}
        try:
            if place := re.fullmatch(r"(?:ray://)?\[?(.+?)]?:(\d{1,5})", address):
                # Ray itself would go on trying for many minutes.
                socket.create_connection((place[1], int(place[2])), timeout=10).close()
            elif address not in ("local", "auto"):
                raise InputError(f"--ray takes local, auto or HOST:PORT, not {address}.")
            ray.init(address, ignore_reinit_error=True, logging_level=logging.ERROR, **own)  # type: ignore[arg-type]
        except (OSError, OverflowError, ValueError) as error:
            raise InputError(f"--ray: no cluster answers at {address}: {describe(error)}") from None
        # More than the cluster has wait in its queue, where an autoscaler sees them.
        self.slots = most or max(2 * int(ray.cluster_resources().get("CPU", 0)), 16)
        self._task: Any = ray.remote(max_retries=0)(_train_there)
        self._importing = threading.Lock()
        self._running: dict[Path, Any] = {}

    def _needs(self, run: Run) -> dict[str, float]:
        cores = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
        needs_gpu = str(read_yaml(run.path / RECIPE, RECIPE, [])["device"]).startswith("cuda")
        if needs_gpu and not ray.cluster_resources().get("GPU"):
            raise InputError("device: the cluster has no GPU. Pass --set device=cpu.")
        return {"num_cpus": min(run.manifest.threads, cores or run.manifest.threads), "num_gpus": int(needs_gpu)}

    def train(self, job: Job, observer: Observer) -> str | None:
        try:
            with folder.locked(job.run):
                return self._with_retries(job, observer)
        except InputError as error:
            return str(error)

    def _with_retries(self, job: Job, observer: Observer) -> str | None:
        run = Run.open(job.run)
        # The node knows nothing of what this user trusts, so that is settled here.
        with self._importing:
            gate.require_trust(run, job.trust_code)
        for _ in range(_MOST_LOSSES):
            if self.stopping.is_set():
                return None
            name, cause = self._attempt(run, replace(job, trust_code=True), observer)
            if name == ENDED:
                return cause
            if not self.stopping.is_set():
                observer.note(f"{job.run} lost its worker, and goes on from its last checkpoint. {cause}")
        run.update(status="failed", error=(cause := f"It lost {_MOST_LOSSES} workers. {cause}"))
        return cause

    def _attempt(self, run: Run, job: Job, observer: Observer) -> Event:
        own, task = None, self._task.options(**self._needs(run))
        self._running[job.run] = events = task.remote(shipping.whole(run), job)
        try:
            for name, *arguments in map(ray.get, events):
                own = own or observer.run_started(job.run)
                if name == FILES:
                    shipping.receive(run, *arguments)
                elif name in (ENDED, DIED):
                    return name, *arguments
                else:
                    getattr(own, name)(*arguments)
        except RayTaskError as error:
            return ENDED, f"The node could not start it: {describe(error.cause)}"
        except RayError as error:
            return DIED, f"Ray gave {type(error).__name__}."
        finally:
            del self._running[job.run]
        return DIED, "Its task ended early."

    def stop(self) -> None:
        for events in list(self._running.values()):
            ray.cancel(events, force=True)

    def close(self) -> None:
        if self._is_ours:
            ray.shutdown()
