"""Copies the files that a recipe reads into its run, so that the run stands alone."""

import hashlib
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rlcli import files
from rlcli.compiler.pipeline import Pipeline
from rlcli.compiler.stages import StagePlan
from rlcli.demonstrations.sources import FORMATS
from rlcli.errors import InputError
from rlcli.recipe.environment import Environment
from rlcli.runs.folder import INPUTS, Run

# Larger data stays where it is, and is checked against its hash.
_MOST_COPIED_BYTES = 32 * 2**20
_ONLY_TO_TRAIN = {*FORMATS, ".json", ".zip", ".pkl"}


@dataclass
class Inputs:
    """The resolved recipe with its paths pointing into the run, and the files that those paths need."""

    recipe: dict[str, Any]
    # Held in memory, since they may come from the very run that --force replaces.
    copies: dict[str, bytes] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)

    # The copy of each policy or data file, by its original's path.
    places: dict[Path, str] = field(default_factory=dict)

    @classmethod
    def gather(cls, pipeline: Pipeline) -> "Inputs":
        inputs = cls(pipeline.recipe())
        for name, source in pipeline.imports.sources.items():
            inputs._copy(name, source.read_bytes())
        entries = pipeline.header.imports
        inputs.recipe["imports"] = [f"{INPUTS}/{Path(e).name}" if e.endswith(".py") else e for e in entries]
        if pipeline.init:
            inputs.recipe["init"] = inputs._copy("init.safetensors", pipeline.init.read_bytes())
        for plan, written in zip(pipeline.stages, inputs.recipe.get("stages", [inputs.recipe]), strict=True):
            inputs._keep_sources(plan, written)
        inputs._copy_models(inputs.recipe)
        return inputs

    def _copy(self, name: str, content: bytes) -> str:
        self.copies[f"{INPUTS}/{name}"] = content
        self.hashes[f"{INPUTS}/{name}"] = hashlib.sha256(content).hexdigest()
        return f"{INPUTS}/{name}"

    def _keep_sources(self, plan: StagePlan, written: dict[str, Any]) -> None:
        sources, shown = plan.sources, plan.settings.demonstrations
        if sources.expert and sources.expert.kind == "zip":
            from rlcli.policies.foreign import normalizer_beside

            # A run holds no pickle.
            pickles = filter(None, (sources.expert.path, normalizer_beside(sources.expert.path)))
            self.hashes |= {str(path): files.sha256(path) for path in pickles}
        elif sources.expert and sources.expert.kind != "script":
            written["demonstrations"]["expert"] = self._keep(sources.expert.path)
        elif shown and not shown.expert:
            from rlcli.demonstrations.reading import source_files, source_path

            key = "path" if shown.path else "minari"
            written["demonstrations"][key] = self._keep(source_path(shown), source_files(shown))
        if isinstance(sources.saved, Path):
            written["reward"]["from"] = self._keep(sources.saved)
        for key in ("pairs", "image"):
            if file := written["reward"].get(key):
                written["reward"][key] = self._keep(Path(file))

    def _keep(
        self, named: Path, members: list[Path] | None = None, top: Path | None = None, in_place: bool = False
    ) -> str:
        """Where the recipe finds a file, or a folder. `members` are the files that it needs, under `top`."""
        if named not in self.places:
            members, top = members or [named], top or named.parent
            digests = {member: files.sha256(member) for member in members}
            is_large = sum(path.stat().st_size for path in members) > _MOST_COPIED_BYTES
            if in_place or (is_large and named.suffix != ".safetensors"):
                self.hashes |= {str(member): digest for member, digest in digests.items()}
                self.places[named] = str(named)
            else:
                folder = hashlib.sha256("".join(digests.values()).encode()).hexdigest()[:8]
                for member in members:
                    self._copy(f"{folder}/{member.relative_to(top).as_posix()}", member.read_bytes())
                self.places[named] = f"{INPUTS}/{folder}/{named.relative_to(top).as_posix()}"
        return self.places[named]

    def copied_into(self, run: Path, pipeline: Pipeline) -> Pipeline:
        """The pipeline, reading its policies and models from the run: the originals may change while it trains."""
        stages = []
        for stage in pipeline.stages:
            expert, saved = stage.sources.expert, stage.sources.saved
            expert = expert and replace(expert, path=run / self.places.get(expert.path, expert.path))
            saved = run / self.places[saved] if isinstance(saved, Path) else saved
            settings = stage.settings.model_copy(update={"environment": self._moved(run, stage.settings.environment)})
            conditions = {
                name: replace(condition, environment=self._moved(run, condition.environment))
                for name, condition in stage.conditions.items()
            }
            sources = replace(stage.sources, expert=expert, saved=saved)
            stages.append(replace(stage, settings=settings, conditions=conditions, sources=sources))
        return replace(pipeline, stages=stages, init=pipeline.init and run / self.recipe["init"])

    def _moved(self, run: Path, environment: Environment) -> Environment:
        if not (place := self.places.get(Path(str(environment.model or environment.kwargs.get("xml_file"))))):
            return environment
        copy = str(run.resolve() / place)
        change = {"model": copy} if environment.model else {"kwargs": environment.kwargs | {"xml_file": copy}}
        return environment.model_copy(update=change)

    def _copy_models(self, node: Any, in_kwargs: bool = False) -> None:
        for name, child in (
            node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
        ):
            self._copy_models(child, in_kwargs or str(name).endswith("kwargs"))
        for key in node.keys() & {"xml_file", "model"} if isinstance(node, dict) else ():
            is_a_model = key == "xml_file" or not in_kwargs
            if is_a_model and (model := Path(str(node[key]))).is_absolute() and model.is_file():
                from rlcli.environments.robots.model_files import files_of

                members = files_of(model)
                root = Path(os.path.commonpath([member.parent for member in members]))
                node[key] = self._keep(model, members, root, in_place=is_rooted(members))

    def write(self, run: Path) -> None:
        for name, content in self.copies.items():
            files.write_bytes(run / name, content)


def is_rooted(model_files: list[Path]) -> bool:
    """Whether a model names files by absolute paths, so that a copy of it would still read the originals."""
    texts = (path.read_bytes() for path in model_files if path.suffix.lower() in (".xml", ".urdf"))
    return any(re.search(rb"""(file\w*|dir)\s*=\s*["']/""", text) for text in texts)


def verify_inputs(run: Run, to_train: bool) -> None:
    """Python files are left to the trust gate, which lets a user mend one."""
    for name, digest in run.manifest.inputs.items():
        path = run.path / name
        if not to_train and Path(name).is_absolute() and path.suffix.lower() in _ONLY_TO_TRAIN:
            # A trained policy has no need of its demonstrations.
            continue
        _verify(run, path, digest)


def verify_models_in_place(run: Run) -> None:
    """Training reads them again for each evaluation and stage."""
    for name, digest in run.manifest.inputs.items():
        if (path := Path(name)).is_absolute() and path.suffix.lower() not in _ONLY_TO_TRAIN:
            _verify(run, path, digest)


def _verify(run: Run, path: Path, digest: str) -> None:
    if not path.is_file():
        raise InputError(f"{run.path} needs {path}, which is missing.")
    if path.suffix != ".py" and files.sha256(path) != digest:
        raise InputError(f"{path} has changed since {run.path} was trained on it. Put the original back.")
