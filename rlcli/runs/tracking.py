"""Mirrors a run's logs to Weights & Biases or MLflow, which take their own settings from their own variables."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from rlcli.compiler.pipeline import Pipeline
from rlcli.errors import InputError, RunError, describe, suggest
from rlcli.recipe.document import flattened
from rlcli.runs.folder import Run
from rlcli.runs.observer import Observer

# It is given a step, and the figures that were logged there.
Mirror = Callable[[int, dict[str, float]], None]
_PROJECT = "rlcli"


class _WeightsAndBiases:
    def __init__(self, identity: str, group: str, title: str, settings: dict[str, Any]) -> None:
        import wandb

        self.run = wandb.init(
            project=os.environ.get("WANDB_PROJECT", _PROJECT),
            id=identity,
            group=group,
            name=title,
            config=settings,
            resume="allow",
            settings=wandb.Settings(console="off", quiet=True),
        )
        # Its own step may never go back, and ours does after a kill.
        self.run.define_metric("*", step_metric="step")

    def log(self, step: int, figures: dict[str, float]) -> None:
        self.run.log(figures | {"step": step})

    def close(self, finished: bool) -> None:
        self.run.finish(exit_code=int(not finished))


class _MLflow:
    def __init__(self, identity: str, group: str, title: str, settings: dict[str, Any]) -> None:
        from mlflow import MlflowClient
        from mlflow.entities import Param

        self.client = client = MlflowClient()
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME", _PROJECT)
        try:
            experiment = client.create_experiment(name)
        except Exception:
            # Trying first, and asking after, is safe when several seeds start together.
            if not (existing := client.get_experiment_by_name(name)):
                raise
            experiment = existing.experiment_id
        if earlier := client.search_runs([experiment], f"tags.rlcli_run = '{identity}'"):
            self.id = earlier[0].info.run_id
            client.update_run(self.id, status="RUNNING")
            return
        self.id = client.create_run(experiment, tags={"rlcli_run": identity}, run_name=title).info.run_id
        client.log_batch(self.id, params=[Param(self._key(key), str(value)) for key, value in settings.items()])

    @staticmethod
    def _key(name: str) -> str:
        return re.sub(r"[^-\w. /]", "_", name)

    def log(self, step: int, figures: dict[str, float]) -> None:
        from mlflow.entities import Metric
        from mlflow.utils.time import get_current_time_millis

        now = get_current_time_millis()
        self.client.log_batch(self.id, [Metric(self._key(key), value, now, step) for key, value in figures.items()])

    def close(self, finished: bool) -> None:
        self.client.set_terminated(self.id, "FINISHED" if finished else "KILLED")


_TRACKERS: dict[str, Any] = {"wandb": _WeightsAndBiases, "mlflow": _MLflow}


def checked_trackers(names: Sequence[str]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(name.lower() for name in ([names] if isinstance(names, str) else names)))
    for name in names:
        if name not in _TRACKERS:
            raise InputError(f"--track: there is no tracker called {name}.{suggest(name, _TRACKERS)}")
        if find_spec(name) is None:
            raise InputError(f'--track {name} needs the {name} extra: pip install "rlcli[{name}]"')
    return names


@contextmanager
def tracking(names: Sequence[str], run: Run, pipeline: Pipeline, observer: Observer) -> Iterator[Mirror]:
    """A tracker that cannot start fails the run. One that fails later is dropped, since the run has its own logs."""
    from rlcli.runs.randomness import generator_states, restore_generators

    header, trackers, finished = pipeline.header, dict[str, Any](), False
    # The same after a resume or a move, and with a further stage.
    first = [run.manifest.created, header.name, header.seed, pipeline.stages[0].card.model_dump(mode="json")]
    identity = hashlib.sha256(json.dumps(first, sort_keys=True).encode()).hexdigest()[:16]

    def tell(method: str, *arguments: Any) -> None:
        for name, tracker in list(trackers.items()):
            # A client may draw from the generators that training does.
            states = generator_states()
            try:
                getattr(tracker, method)(*arguments)
            except Exception as error:
                observer.note(f"Logging to {name} failed, and has stopped: {describe(error)}")
                del trackers[name]
            restore_generators(states)

    try:
        for name in names:
            try:
                title = f"{header.name}, seed {header.seed}"
                trackers[name] = _TRACKERS[name](identity, header.name, title, flattened(pipeline.recipe()))
            except Exception as error:
                raise RunError(f"{name} did not start: {describe(error)}") from error
        yield lambda step, figures: tell("log", step, figures)
        finished = True
    finally:
        tell("close", finished)
