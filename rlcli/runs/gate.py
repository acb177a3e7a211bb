"""Reads recipes on the user's behalf, deciding whether their Python may run."""

from pathlib import Path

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


def recipe_of(run: Run, trust_code: bool, observer: Observer) -> LoadedRecipe:
    """The run's own recipe, whose imports may then be run."""
    loaded = load_recipe(run.path / RECIPE)
    entries = listed_imports(loaded)
    trust.require(run.path, entries, trust_code)
    verify_inputs(run)
    if originals := trust.originals(run.path) if entries else {}:
        copies = run.path / INPUTS
        changed = [
            n for n, path in originals.items() if path.is_file() and files.sha256(path) != files.sha256(copies / n)
        ]
        if changed:
            observer.note(f"{', '.join(changed)} has changed since this run began. Using the run's copy, in {copies}.")
        elif all(path.is_file() for path in originals.values()):
            # The user's own files may read data that lies beside them.
            loaded.document["imports"] = [str(originals.get(Path(entry).name, entry)) for entry in entries]
    return loaded
