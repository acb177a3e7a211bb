"""Starts a new run, or resumes one."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from rlcli import files, trust
from rlcli.compiler.pipeline import Pipeline
from rlcli.compiler.resources import memory_needed
from rlcli.demonstrations.summary import stray_observations
from rlcli.errors import InputError, Problem
from rlcli.recipe.document import as_document
from rlcli.recipe.loading import LoadedRecipe, Overrides, load_recipe, parse_overrides
from rlcli.recipe.merging import without_claims
from rlcli.recipe.models import resolved_recipe
from rlcli.recipe.seeds import first_seed_only
from rlcli.recipe.yaml_text import dump_yaml, parse_yaml, read_yaml
from rlcli.runs import folder, gate, preparation
from rlcli.runs.checkpoints import Checkpoints, Progress
from rlcli.runs.folder import RECIPE, Run
from rlcli.runs.inputs import Inputs, verify_inputs
from rlcli.runs.manifest import Manifest
from rlcli.runs.observer import Observer
from rlcli.runs.scores import Result


def ready(pipeline: Pipeline, loaded: LoadedRecipe, trust_code: bool, observer: Observer) -> Pipeline:
    """Fetches libraries, and trains the experts that are recipes."""
    preparation.fetch_libraries(pipeline, observer)
    for stage in pipeline.stages:
        for text in stray_observations(stage.sources.episodes, stage.task) if stage.sources.episodes else ():
            observer.note(text)
    if not (recipes := preparation.expert_recipes(pipeline)):
        return pipeline
    policies = {recipe: expert_policy(recipe, trust_code, observer) for recipe in recipes}
    if pipeline.header.imports:
        # An expert's imports take the place of these.
        pipeline = gate.compile_trusted(loaded, trust_code)
    return preparation.with_experts(pipeline, policies)


def start(
    loaded: LoadedRecipe,
    out: Path | None,
    *,
    or_resume: bool,
    force: bool,
    trust_code: bool,
    observer: Observer,
    track: Sequence[str] = (),
) -> Result:
    disk = None if out and or_resume and folder.is_run(out) else out or folder.DEFAULT_PARENT
    pipeline = gate.compile_for_training(loaded, trust_code, disk, observer)
    if out:
        folder.refuse_foreign_folder(out)
    # Importing torch takes seconds, which a wrong recipe should not wait for.
    from rlcli.runs.training import choose_device, train_to_the_end

    choose_device(pipeline)
    pipeline = ready(pipeline, loaded, trust_code, observer)
    inputs, path = Inputs.gather(pipeline), out or folder.new_folder(pipeline.header.name)
    with folder.locked(path), ExitStack() as cleanup:
        if folder.is_run(path) and or_resume:
            run = Run.open(path)
            refuse_other_recipe(run, inputs)
        elif folder.is_run(path) and not force:
            raise occupied(path, "a run")
        else:
            cleanup.enter_context(folder.making_way(path))
            run = write_run(path, pipeline, inputs)
        if not out:
            folder.point_latest_at(path)
        return train_to_the_end(run, inputs.copied_into(path, pipeline), observer, track)


def occupied(path: Path, what: str) -> InputError:
    resuming = f"rlcli train --resume {shlex.quote(str(path))}"
    return InputError(f"{path} holds {what}. Go on with `{resuming}`, or replace it with --force.")


def write_run(path: Path, pipeline: Pipeline, inputs: Inputs) -> Run:
    """A run that waits to be trained, and needs nothing outside its folder. The caller holds its lock."""
    inputs.write(path)
    files.write_text(path / RECIPE, dump_yaml(inputs.recipe))
    if pipeline.header.imports:
        trust.remember(path, pipeline.imports.sources)
    needs = {"threads": pipeline.header.threads or 1, "memory_bytes": memory_needed(pipeline.stages)}
    run = Run(path, Manifest(inputs=inputs.hashes, **needs))
    run.update()
    return run


def expert_policy(recipe: Path, trust_code: bool, observer: Observer, chain: tuple[Path, ...] = ()) -> Path:
    chain, loaded = gate.extended_chain(chain, recipe), first_seed_only(load_recipe(recipe))
    expert = gate.compile_for_training(loaded, trust_code, None, Observer())
    inner = {path: expert_policy(path, trust_code, observer, chain) for path in preparation.expert_recipes(expert)}
    train = partial(start, loaded, or_resume=True, force=False, trust_code=trust_code, observer=observer)
    return preparation.cached_policy(preparation.with_experts(expert, inner), train, observer)


def refuse_other_recipe(run: Run, inputs: Inputs) -> None:
    saved, wanted = read_yaml(run.path / RECIPE, RECIPE, []), parse_yaml(dump_yaml(inputs.recipe), RECIPE, [])
    # A requeued job may land on a machine with other cores. The run keeps the threads that it began with.
    differences = [key for key in _differing_keys(saved, wanted) if key != "threads"]
    differences += _differing_keys(run.manifest.inputs, inputs.hashes)
    if differences:
        raise InputError(
            f"{run.path} holds a run whose resolved recipe differs in: {', '.join(differences[:8])}. Name another "
            f"folder, or go on with that run as it is: rlcli train --resume {shlex.quote(str(run.path))}"
        )


def _differing_keys(saved: Any, wanted: Any, prefix: str = "") -> Iterator[str]:
    if isinstance(saved, dict) and isinstance(wanted, dict):
        for key in saved | wanted:
            yield from _differing_keys(saved.get(key), wanted.get(key), f"{prefix}{key}.")
    elif saved != wanted:
        yield prefix.removesuffix(".") or RECIPE


def resume(path: Path, overrides: Overrides, *, trust_code: bool, observer: Observer, track: Sequence[str]) -> Result:
    problems: list[Problem] = []
    changes = {key: value for change in parse_overrides(overrides, problems) for key, value in change.items()}
    message = "a run resumes as it was. Only steps and imports may be set; otherwise start anew with `init: RUN`."
    if problems := problems + [Problem(message, key, "--set") for key in changes if key not in ("steps", "imports")]:
        raise InputError(*problems)
    run = Run.open(path)
    with folder.locked(run.path):
        run = Run.open(run.path)
        verify_inputs(run, to_train=True)
        loaded = gate.recipe_of(run, trust_code, observer, changes.get("imports"))
        pipeline = gate.compile_trusted(loaded, trust_code)
        progress = Checkpoints(run.path).progress()
        finished = bool(progress and len(progress.results) >= len(pipeline.stages))
        if "steps" in changes:
            if not finished:
                raise InputError(f"{run.path} is not finished. Resume it first, and then add steps.")
            pipeline = _with_further_stage(pipeline, changes["steps"], trust_code)
        if "steps" in changes or (changes and not finished):
            _rewrite(run, pipeline, progress, new_code="imports" in changes)
        elif finished:
            observer.note("This run is finished. To train it further, add --set steps=N.")
        preparation.fetch_libraries(pipeline, observer)
        from rlcli.runs.training import train_to_the_end

        return train_to_the_end(run, pipeline, observer, track)


def _with_further_stage(pipeline: Pipeline, steps: Any, trust_code: bool) -> Pipeline:
    stages = [stage.settings for stage in pipeline.stages]
    number = next(n for n in range(1, len(stages) + 1) if f"further-{n}" not in [stage.name for stage in stages])
    last = stages[-1]
    continued = {"algorithm": last.algorithm.continued(), "randomization": [x.continued() for x in last.randomization]}
    further = last.model_copy(update={"name": f"further-{number}"} | continued)
    document = as_document(resolved_recipe(pipeline.header, [*stages, further]), "--set")
    document["stages"][-1] = without_claims(document["stages"][-1])
    if last.reward.round_count() or (last.algorithm.epochs() and not last.algorithm.epochs_field):
        name = last.reward.name if last.reward.round_count() else last.algorithm.name
        raise InputError(f"{name} cannot add to a finished run. Change the recipe, and train it again.")
    if further.algorithm.epochs():
        document["stages"][-1]["algorithm"][last.algorithm.epochs_field] = steps
    else:
        document["stages"][-1]["steps"] = steps
    return gate.compile_trusted(LoadedRecipe(document), trust_code)


def _rewrite(run: Run, pipeline: Pipeline, progress: Progress | None, new_code: bool) -> None:
    inputs = Inputs.gather(pipeline)
    sources = pipeline.imports.sources if new_code else trust.originals(run.path)
    if new_code:
        if progress and inputs.hashes != run.manifest.inputs:
            # The recipe, with this code from the start, might have trained another run.
            Checkpoints(run.path).update_progress(progress.model_copy(update={"exact": False}))
        inputs.write(run.path)
        run.update(inputs=inputs.hashes)
    files.write_text(run.path / RECIPE, dump_yaml(inputs.recipe))
    if pipeline.header.imports:
        trust.remember(run.path, sources)
