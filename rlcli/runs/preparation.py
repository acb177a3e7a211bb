"""What must be on the machine before a run trains: the imitation library, and experts that are recipes."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import platformdirs
from filelock import FileLock

from rlcli import files, imitation_library
from rlcli.compiler.pipeline import Pipeline
from rlcli.compiler.stages import StagePlan
from rlcli.compiler.teaching import Expert, check_expert
from rlcli.errors import InputError, SettingError
from rlcli.policies.card import read_card
from rlcli.runs import folder
from rlcli.runs.checkpoints import find_policy
from rlcli.runs.inputs import Inputs
from rlcli.runs.manifest import installed_versions, this_platform
from rlcli.runs.observer import Observer


def fetch_libraries(pipeline: Pipeline, observer: Observer) -> None:
    if any(stage.needs_imitation for stage in pipeline.stages):
        imitation_library.fetch(observer.note)


def experts_folder() -> Path:
    return platformdirs.user_cache_path("rlcli") / "experts"


def expert_recipes(pipeline: Pipeline) -> list[Path]:
    experts = (stage.sources.expert for stage in pipeline.stages)
    return list(dict.fromkeys(expert.path for expert in experts if expert and expert.kind == "recipe"))


def cached_policy(expert: Pipeline, train: Callable[[Path], object], observer: Observer) -> Path:
    """`train` starts or resumes the expert in a folder, whose name stands for all that decides its result."""
    inputs = Inputs.gather(expert)
    identity = json.dumps([inputs.recipe, inputs.hashes, installed_versions(), this_platform()], sort_keys=True)
    name = f"{folder.as_folder_name(expert.header.name)}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
    files.make_folder(experts_folder())
    # Another process that needs the same expert waits for it.
    with FileLock((path := experts_folder() / name).with_suffix(".lock")):
        if not (folder.is_run(path) and folder.Run.open(path).manifest.status == "finished"):
            observer.note(f"Training the expert {expert.header.name} first. It is kept for later runs.")
            train(path)
    return find_policy(path)


def with_experts(pipeline: Pipeline, policies: dict[Path, Path]) -> Pipeline:
    """With each expert that is a recipe replaced by its policy."""
    return replace(pipeline, stages=[_with_expert(stage, policies) for stage in pipeline.stages])


def _with_expert(stage: StagePlan, policies: dict[Path, Path]) -> StagePlan:
    expert, settings = stage.sources.expert, stage.settings.demonstrations
    if not (expert and settings and expert.kind == "recipe"):
        return stage
    try:
        # The compiler cannot tell what a recipe with code of its own will train.
        check_expert(read_card(policies[expert.path]), settings, stage.task)
    except SettingError as error:
        raise InputError(stage.document.problem(["demonstrations", error.key], str(error))) from None
    return replace(stage, sources=replace(stage.sources, expert=Expert("policy", policies[expert.path])))
