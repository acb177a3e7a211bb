"""Reads recipes on the user's behalf, deciding whether their Python may run."""

import json
import shlex
from functools import partial
from pathlib import Path
from typing import Any

from rlcli import files, trust
from rlcli.compiler.checker import Services
from rlcli.compiler.pipeline import Pipeline, compile_recipe
from rlcli.errors import InputError
from rlcli.policies.card import PolicyCard
from rlcli.recipe.loading import LoadedRecipe, Overrides, RecipeSource, load_recipe
from rlcli.runs.folder import INPUTS, MANIFEST, RECIPE, Run
from rlcli.runs.observer import Observer
from rlcli.runs.opening import policy_in


def listed_imports(loaded: LoadedRecipe) -> list[str]:
    entries = loaded.document.get("imports")
    return [str(entry) for entry in entries] if isinstance(entries, list) else []


def extended_chain(chain: tuple[Path, ...], expert: Path) -> tuple[Path, ...]:
    """In a chain, each recipe is the expert of the one before."""
    if expert.resolve() in chain:
        raise InputError(f"{expert.name} leads back to itself as an expert.")
    return *chain, expert.resolve()


def services(loaded: LoadedRecipe, *, run_code: bool, trust_code: bool, chain: tuple[Path, ...] = ()) -> Services:
    def card_of_recipe(path: Path) -> PolicyCard | None:
        longer, expert = extended_chain(chain, path), load_recipe(path)
        further = sorted({*listed_imports(expert)} - {*listed_imports(loaded)})
        if further and run_code and not trust_code:
            names = ", ".join(Path(entry).name for entry in further)
            raise InputError(f"{path.name} runs its own Python ({names}). Read it, then pass --trust-code.")
        inner = services(expert, run_code=False, trust_code=trust_code, chain=longer)
        pipeline = compile_recipe(expert, inner)
        whole = len(pipeline.stages) == len(expert.document.get("stages") or [None])
        return pipeline.stages[-1].card if whole else None

    return Services(partial(policy_in, trust_code=trust_code), card_of_recipe, run_code, trust_code)


def compile_trusted(loaded: LoadedRecipe, trust_code: bool, disk: Path | None = None) -> Pipeline:
    """For a recipe whose own imports may run."""
    return compile_recipe(loaded, services(loaded, run_code=True, trust_code=trust_code), disk)


def check_recipe(source: RecipeSource, overrides: Overrides = (), *, trust_code: bool = False) -> Pipeline:
    return check_loaded(load_recipe(source, overrides), trust_code)


def check_loaded(loaded: LoadedRecipe, trust_code: bool) -> Pipeline:
    return compile_recipe(loaded, services(loaded, run_code=trust_code, trust_code=trust_code), Path())


def compile_for_training(loaded: LoadedRecipe, trust_code: bool, disk: Path | None, observer: Observer) -> Pipeline:
    if entries := listed_imports(loaded):
        if loaded.imports_file and (loaded.imports_file.parent / MANIFEST).exists():
            trust.require(loaded.imports_file.parent, entries, trust_code)
        observer.running_imports([Path(entry).name for entry in entries])
    return compile_trusted(loaded, trust_code, disk)


def require_trust(run: Run, trust_code: bool) -> None:
    """Raises InputError where resuming it would, for its imports or a pickle."""
    if not trust_code:
        compile_trusted(recipe_of(run, False, Observer()), False)


def recipe_of(run: Run, trust_code: bool, observer: Observer, own_imports: Any = None) -> LoadedRecipe:
    """The run's recipe, whose imports may then be run. The user's `own_imports` take the place of the run's."""
    loaded = load_recipe(run.path / RECIPE)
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
