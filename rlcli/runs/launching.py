"""Starts a new run, or resumes one."""

import shlex
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from rlcli import files, trust
from rlcli.compiler.pipeline import Pipeline
from rlcli.demonstrations.summary import stray_observations
from rlcli.errors import InputError, Problem
from rlcli.recipe.document import as_document
from rlcli.recipe.loading import LoadedRecipe, Overrides, RecipeSource, parse_overrides
from rlcli.recipe.merging import without_claims
from rlcli.recipe.models import resolved_recipe
from rlcli.recipe.yaml_text import dump_yaml, parse_yaml, read_yaml
from rlcli.runs import folder, gate, preparation
from rlcli.runs.checkpoints import Checkpoints, Progress
from rlcli.runs.folder import RECIPE, Run
from rlcli.runs.inputs import Inputs, verify_inputs
from rlcli.runs.manifest import Manifest
from rlcli.runs.observer import Observer
from rlcli.runs.scores import Result


def start(
    source: RecipeSource,
    overrides: Overrides,
    out: Path | None,
    *,
    or_resume: bool,
    force: bool,
    trust_code: bool,
    observer: Observer,
) -> Result:
    if or_resume and (not out or force):
        raise InputError("--continue needs --out, and cannot be combined with --force.")
    disk = None if out and or_resume and folder.is_run(out) else out or folder.DEFAULT_PARENT
    pipeline = gate.compile_for_training(source, overrides, trust_code, disk, observer)
    if out:
        folder.refuse_foreign_folder(out)
    # Importing torch takes seconds, which a wrong recipe should not wait for.
    from rlcli.runs.training import choose_device, train_to_the_end

    preparation.fetch_libraries(pipeline, observer)
    for stage in pipeline.stages:
        for text in stray_observations(stage.sources.episodes, stage.task) if stage.sources.episodes else ():
            observer.note(text)
    if recipes := preparation.expert_recipes(pipeline):
        policies = {recipe: expert_policy(recipe, trust_code, observer) for recipe in recipes}
        if pipeline.header.imports:
            # An expert's imports take the place of these.
            pipeline = gate.compile_for_training(source, overrides, trust_code, disk, Observer())
        pipeline = preparation.with_experts(pipeline, policies)
    device, inputs = choose_device(pipeline), Inputs.gather(pipeline)
    path = out or folder.new_folder(pipeline.header.name)
    with folder.locked(path), ExitStack() as cleanup:
        if folder.is_run(path) and or_resume:
            run = Run.open(path)
            _refuse_other_recipe(run, inputs)
        elif folder.is_run(path) and not force:
            quoted = shlex.quote(str(path))
            raise InputError(
                f"{path} holds a run. Go on with `rlcli train --resume {quoted}`, or replace it with --force."
            )
        else:
            cleanup.enter_context(folder.making_way(path))
            inputs.write(path)
            files.write_text(path / RECIPE, dump_yaml(inputs.recipe))
            if pipeline.header.imports:
                trust.remember(path, pipeline.imports.sources)
            header = pipeline.header
            engine = header.engine_on(device)
            run = Run(path, Manifest(device=device, threads=header.threads or 1, engine=engine, inputs=inputs.hashes))
            run.update()
        if not out:
            folder.point_latest_at(path)
        return train_to_the_end(run, inputs.copied_into(path, pipeline), observer)


def expert_policy(recipe: Path, trust_code: bool, observer: Observer, chain: tuple[Path, ...] = ()) -> Path:
    chain = gate.extended_chain(chain, recipe)
    expert = gate.compile_for_training(recipe, (), trust_code, None, Observer())
    inner = {path: expert_policy(path, trust_code, observer, chain) for path in preparation.expert_recipes(expert)}
    train = partial(start, recipe, (), or_resume=True, force=False, trust_code=trust_code, observer=observer)
    return preparation.cached_policy(preparation.with_experts(expert, inner), train, observer)


def _refuse_other_recipe(run: Run, inputs: Inputs) -> None:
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


def resume(path: Path, overrides: Overrides, *, trust_code: bool, observer: Observer) -> Result:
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

        return train_to_the_end(run, pipeline, observer)


def _with_further_stage(pipeline: Pipeline, steps: Any, trust_code: bool) -> Pipeline:
    stages = [stage.settings for stage in pipeline.stages]
    number = next(n for n in range(1, len(stages) + 1) if f"further-{n}" not in [stage.name for stage in stages])
    last = stages[-1]
    continued = {"algorithm": last.algorithm.continued(), "randomization": [x.continued() for x in last.randomization]}
    further = last.model_copy(update={"name": f"further-{number}"} | continued)
    document = as_document(resolved_recipe(pipeline.header, [*stages, further]), "--set")
    document["stages"][-1] = without_claims(document["stages"][-1])
    if further.algorithm.epochs():
        document["stages"][-1]["algorithm"]["n_epochs"] = steps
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
