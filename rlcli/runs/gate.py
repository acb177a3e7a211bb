"""Reads recipes on the user's behalf, deciding whether their Python may run."""

import json
import shlex
from pathlib import Path
from typing import Any

from rlcli import files, trust
from rlcli.compiler.pipeline import Pipeline, compile_recipe
from rlcli.recipe.loading import LoadedRecipe, Overrides, RecipeSource, load_recipe
from rlcli.runs.checkpoints import find_policy
from rlcli.runs.folder import INPUTS, MANIFEST, RECIPE, Run
from rlcli.runs.inputs import verify_inputs
from rlcli.runs.observer import Observer


def listed_imports(loaded: LoadedRecipe) -> list[str]:
    entries = loaded.document.get("imports")
    return [str(entry) for entry in entries] if isinstance(entries, list) else []


def check_recipe(source: RecipeSource, overrides: Overrides = (), *, trust_code: bool = False) -> Pipeline:
    return compile_recipe(load_recipe(source, overrides), find_policy, run_code=trust_code, disk=Path())


def compile_for_training(
    source: RecipeSource, overrides: Overrides, trust_code: bool, disk: Path | None, observer: Observer
) -> Pipeline:
    loaded = load_recipe(source, overrides)
    if entries := listed_imports(loaded):
        if loaded.imports_file and (loaded.imports_file.parent / MANIFEST).exists():
            trust.require(loaded.imports_file.parent, entries, trust_code)
        observer.running_imports([Path(entry).name for entry in entries])
    return compile_recipe(loaded, find_policy, run_code=True, disk=disk)


def recipe_of(run: Run, trust_code: bool, observer: Observer, own_imports: Any = None) -> LoadedRecipe:
    """The run's recipe, whose imports may then be run. The user's `own_imports` take the place of the run's."""
    loaded = load_recipe(run.path / RECIPE)
    verify_inputs(run)
    if own_imports is not None:
        loaded.document.put("imports", own_imports, "--set")
        return loaded
    entries = listed_imports(loaded)
    trust.require(run.path, entries, trust_code)
    originals, copies = trust.originals(run.path) if entries else {}, run.path / INPUTS
    if originals and all(path.is_file() for path in originals.values()):
        current = [str(originals.get(Path(entry).name, entry)) for entry in entries]
        if changed := [name for name, path in originals.items() if files.sha256(path) != files.sha256(copies / name)]:
            observer.note(
                f"{', '.join(changed)} has changed since this run began, so the copy in {copies} is used. "
                f"To use yours, pass --set {shlex.quote('imports=' + json.dumps(current, ensure_ascii=False))}"
            )
        else:
            # The user's own files may read data that lies beside them.
            loaded.document["imports"] = current
    return loaded
