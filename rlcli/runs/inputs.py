"""Copies the files that a recipe reads into its run, so that the run stands alone."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rlcli import files
from rlcli.compiler.pipeline import Pipeline
from rlcli.errors import InputError
from rlcli.runs.folder import INPUTS, Run


@dataclass
class Inputs:
    """The resolved recipe with its paths pointing into the run, and the files that those paths need."""

    recipe: dict[str, Any]
    # Held in memory, since they may come from the very run that --force replaces.
    copies: dict[str, bytes] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)

    @classmethod
    def gather(cls, pipeline: Pipeline) -> "Inputs":
        inputs = cls(pipeline.recipe())
        for name, source in pipeline.imports.sources.items():
            inputs._copy(name, source.read_bytes())
        entries = pipeline.header.imports
        inputs.recipe["imports"] = [f"{INPUTS}/{Path(e).name}" if e.endswith(".py") else e for e in entries]
        if pipeline.init:
            inputs.recipe["init"] = inputs._copy("init.safetensors", pipeline.init.read_bytes())
        inputs._copy_models(inputs.recipe)
        return inputs

    def _copy(self, name: str, content: bytes) -> str:
        self.copies[f"{INPUTS}/{name}"] = content
        self.hashes[f"{INPUTS}/{name}"] = hashlib.sha256(content).hexdigest()
        return f"{INPUTS}/{name}"

    def _copy_models(self, node: Any) -> None:
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            self._copy_models(child)
        if isinstance(node, dict) and (model := Path(str(node.get("xml_file")))).is_absolute() and model.is_file():
            content = model.read_bytes()
            digest = hashlib.sha256(content).hexdigest()
            if re.search(rb"\bfile\w*\s*=", content):
                # It reads meshes or other models that lie beside it, so it stays where it is.
                self.hashes[str(model)] = digest
            else:
                node["xml_file"] = self._copy(f"{digest[:8]}/{model.name}", content)

    def write(self, run: Path) -> None:
        for name, content in self.copies.items():
            (run / name).parent.mkdir(parents=True, exist_ok=True)
            with files.replacing(run / name) as temporary:
                temporary.write_bytes(content)


def verify_inputs(run: Run) -> None:
    """Python files are left to the trust gate, which lets a user mend one."""
    for name, digest in run.manifest.inputs.items():
        path = run.path / name
        if not path.is_file():
            raise InputError(f"{run.path} needs {path}, which is missing.")
        if path.suffix != ".py" and files.sha256(path) != digest:
            raise InputError(f"{path} has changed since {run.path} was trained on it. Put the original back.")
