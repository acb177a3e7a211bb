"""Takes a run through its stages, from wherever its last checkpoint left it."""

import shlex
from collections.abc import Sequence
from contextlib import suppress

import torch

from rlcli.compiler.pipeline import Pipeline
from rlcli.errors import InputError, Interrupted, RunError
from rlcli.runs.checkpoints import Checkpoints, Progress
from rlcli.runs.folder import METRICS, Run
from rlcli.runs.logs import Logs
from rlcli.runs.manifest import installed_versions, this_platform
from rlcli.runs.observer import Observer
from rlcli.runs.randomness import isolated
from rlcli.runs.scores import Result
from rlcli.runs.stage_loop import StageLoop
from rlcli.runs.tracking import tracking

# With this many multiplications in a minibatch, an update takes a CPU longer than SB3's overhead does.
_WORTH_A_GPU = 500_000_000


def _has_device(device: str) -> bool:
    return device == "cpu" or int(device.partition(":")[2] or 0) < torch.cuda.device_count()


def choose_device(pipeline: Pipeline) -> str:
    wanted = pipeline.header.device
    if wanted == "auto":
        sees_images = any(stage.task.observations.has_images for stage in pipeline.stages)
        is_large = any(stage.settings.algorithm.update_size(stage.task) >= _WORTH_A_GPU for stage in pipeline.stages)
        return "cuda" if (sees_images or is_large) and _has_device("cuda") else "cpu"
    if not _has_device(wanted):
        raise InputError(f"device: this machine has no {wanted} that torch can use. Pass --set device=cpu.")
    return wanted


def train_to_the_end(run: Run, pipeline: Pipeline, observer: Observer, track: Sequence[str] = ()) -> Result:
    """The caller holds the run's lock."""
    checkpoints = Checkpoints(run.path)
    checkpoints.settle()
    if not (progress := checkpoints.progress()):
        progress, device = Progress(), choose_device(pipeline)
        engine = pipeline.header.engine_on(device)
        run.update(versions=installed_versions(), platform=this_platform(), device=device, engine=engine)
    try:
        if len(progress.results) < len(pipeline.stages):
            _note_changed_machine(run, progress, observer)
            run.update(status="training", error=None, evaluation=None)
            with (
                tracking(track, run, pipeline, observer) as mirror,
                isolated(run.manifest.threads, run.manifest.device),
            ):
                _train_stages(run, pipeline, progress, Logs(run.path, progress.tables, mirror), observer)
    except KeyboardInterrupt as interrupt:
        where = _stopped(run, "interrupted", None)
        raise Interrupted(getattr(interrupt, "signal_number", 2), f"Stopped. {where}") from None
    except (RunError, OSError) as error:
        cause = f"A file could not be written: {error.strerror or error}." if isinstance(error, OSError) else str(error)
        raise RunError(f"{cause}\n{_stopped(run, 'failed', cause)}") from error
    result = progress.result(run.path)
    evaluation = {name: score.as_json() for name, score in result.scenarios.items()}
    run.update(status="finished", steps=result.steps, exact=progress.exact, evaluation=evaluation)
    return result


def _train_stages(run: Run, pipeline: Pipeline, progress: Progress, logs: Logs, observer: Observer) -> None:
    for row in logs.rows(METRICS):
        observer.logged_earlier(row)
    while len(progress.results) < len(pipeline.stages):
        if len(progress.results) > progress.stage:
            Checkpoints(run.path).archive(progress.results[-1].name)
            progress.stage, progress.earlier_steps, progress.done = progress.stage + 1, progress.step, 0
        StageLoop(run, pipeline, progress, logs, observer).train()


def _note_changed_machine(run: Run, progress: Progress, observer: Observer) -> None:
    then, now = run.manifest.versions | run.manifest.platform, installed_versions() | this_platform()
    changes = [f"{key} {then[key]} is now {now[key]}" for key in then if now.get(key, then[key]) != then[key]]
    if not _has_device(run.manifest.device):
        changes.append(f"there is no {run.manifest.device}")
        run.update(device="cpu")
    if changes:
        progress.exact = False
        observer.note(f"The run is marked inexact, because {' and '.join(changes)}.")


def _stopped(run: Run, status: str, cause: str | None) -> str:
    """Records why the run stopped, and says where it stands."""
    saved = Checkpoints(run.path).progress()
    # On a full disk the status stays "training", which resumes just as well.
    with suppress(OSError):
        run.update(status=status, error=cause, steps=saved.step if saved else 0, exact=not saved or saved.exact)
    if not saved:
        return "There is no checkpoint yet."
    return f"The last checkpoint is at step {saved.step:,}. To go on: rlcli train --resume {shlex.quote(str(run.path))}"
