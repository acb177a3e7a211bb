"""A run's recipe and inputs in a form that needs nothing else of this machine."""

import os
from pathlib import Path
from typing import Any

from rlcli.errors import InputError
from rlcli.recipe.yaml_text import dump_yaml, read_yaml
from rlcli.runs.folder import INPUTS, MANIFEST, RECIPE, Run
from rlcli.runs.inputs import is_rooted, verify_inputs


def standalone(run: Run) -> dict[str, Path | bytes]:
    """The recipe, manifest and inputs by their names in a run, with the large inputs that were left in place."""
    verify_inputs(run, to_train=True)
    hashes = run.manifest.inputs
    outside = [Path(name) for name in hashes if Path(name).is_absolute()]
    places: dict[str, Path] = {name: run.path / name for name in hashes if not Path(name).is_absolute()}

    def moved(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: moved(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(moved, value))
        if not (isinstance(value, str) and (members := _needed_by(Path(value), outside))):
            return value
        root = Path(os.path.commonpath([Path(value).parent, *(member.parent for member in members)]))
        folder = f"{INPUTS}/{hashes[str(members[0])][:8]}"
        places.update({f"{folder}/{member.relative_to(root).as_posix()}": member for member in members})
        return f"{folder}/{Path(value).relative_to(root).as_posix()}"

    recipe = dump_yaml(moved(read_yaml(run.path / RECIPE, RECIPE, []))).encode() if outside else None
    inputs = {name: hashes.get(name) or hashes[str(path)] for name, path in places.items()}
    manifest = run.manifest.model_copy(update={"inputs": inputs}).model_dump_json(indent=2) + "\n"
    return {**places, RECIPE: recipe or (run.path / RECIPE).read_bytes(), MANIFEST: manifest.encode()}


def _needed_by(named: Path, outside: list[Path]) -> list[Path]:
    """Of the files that were left in place, those that a path in the recipe stands for."""
    if named not in outside:
        return [path for path in outside if named.is_absolute() and path.is_relative_to(named)]
    if named.suffix.lower() == ".zip":
        from rlcli.policies.foreign import normalizer_beside

        return [named, *filter(None, [normalizer_beside(named)])]
    if named.suffix.lower() not in (".xml", ".urdf"):
        return [named]
    from rlcli.environments.robots.model_files import files_of

    if is_rooted(members := files_of(named)):
        raise InputError(f"{named} names files by absolute paths, and so cannot travel. Make them relative to it.")
    return list(members)
