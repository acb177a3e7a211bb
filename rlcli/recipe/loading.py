"""Finds a recipe, and folds what it extends and the overrides into one document."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rlcli.errors import InputError, Problem, suggest
from rlcli.recipe.document import Document, as_document
from rlcli.recipe.merging import SOURCES, apply_override, overlay, parse_override, tidy, without_claims
from rlcli.recipe.yaml_text import read_yaml

RecipeSource = str | os.PathLike[str] | Mapping[str, Any]
Overrides = Sequence[str] | Mapping[str, Any]

MAX_EXTENDS = 16
_KEEP_THE_CLAIM = {"seed", "seeds", "engine", "device", "threads"}


@dataclass
class LoadedRecipe:
    document: Document
    problems: list[Problem] = field(default_factory=list)
    # The file that wrote `imports`, which may belong to someone else's run.
    imports_file: Path | None = None


def bundled_recipes() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # A wheel holds the recipes inside the package, and a checkout beside it.
    folder = package / "recipes" if (package / "recipes").is_dir() else package.parent / "recipes"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def find_recipe(name: str | os.PathLike[str], folder: Path = Path()) -> Path:
    """A file, a run's folder or a bundled name. Raises FileNotFoundError with a message for the user."""
    path = folder / name
    for candidate in (path, path / "recipe.yaml"):
        if os.path.isfile(candidate):  # noqa: PTH113 (false for any unusable name)
            return candidate
    if bundled := bundled_recipes().get(str(name).lower()):
        return bundled
    nearby = [str(Path(name).with_name(file.name)) for file in path.parent.glob("*.y*ml")] if Path(name).name else []
    raise FileNotFoundError(
        f"{name} is not a recipe file or a bundled name.{suggest(name, [*nearby, *bundled_recipes()])}"
    )


def load_recipe(source: RecipeSource, overrides: Overrides = ()) -> LoadedRecipe:
    loaded = LoadedRecipe(Document())
    if isinstance(source, Mapping):
        name = "recipe"
        document = extend(tidy(as_document(_as_data(source), name), Path.cwd(), loaded.problems), Path(), [], loaded)
    else:
        try:
            path = find_recipe(source)
        except FileNotFoundError as error:
            raise InputError(str(error)) from None
        name, document = path.stem, _read(path, [], loaded)
    if "name" not in document:
        document.put("name", name, document.place)
    changes = parse_overrides(overrides, loaded.problems)
    loaded.document = changed(document, changes)
    return loaded


def changed(document: Document, changes: Sequence[Document]) -> Document:
    if any(key not in _KEEP_THE_CLAIM for change in changes for key in change):
        document = without_claims(document)
    for change in changes:
        if "extends" in change:
            raise InputError(Problem("cannot be set from here. Write it in the recipe.", "extends", "--set"))
        document = apply_override(document, change)
    return document


def as_texts(overrides: Overrides) -> Sequence[str]:
    if isinstance(overrides, Mapping):
        return [f"{key}={json.dumps(_as_data(value), ensure_ascii=False)}" for key, value in overrides.items()]
    return [overrides] if isinstance(overrides, str) else overrides


def parse_overrides(overrides: Overrides, problems: list[Problem]) -> list[Document]:
    return in_order([parse_override(text, problems) for text in as_texts(overrides)])


def in_order(changes: Sequence[Document]) -> list[Document]:
    # Naming another component starts afresh, which must not discard a setting given earlier on the line.
    return sorted(changes, key=_depth_of_name)


def _depth_of_name(change: Document) -> float:
    """How far down it names a component, or a source of demonstrations."""
    depths = [math.inf]
    for key, value in change.items():
        if isinstance(value, Document):
            names = SOURCES if key == "demonstrations" else {"name"}
            depths.append(0 if names & value.keys() else 1 + _depth_of_name(value))
    return min(depths)


def _as_data(value: Any) -> Any:
    """What a program passed, as YAML could have written it."""
    if isinstance(value, Mapping):
        return {key: _as_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_data(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or isinstance(value, int | float | str):
        return value
    raise InputError(f"A recipe is plain data, and cannot hold {value!r}. Write a name, a number or a schedule.")


def _read(path: Path, chain: list[Path], loaded: LoadedRecipe) -> Document:
    label = path.name if path in bundled_recipes().values() else str(path)
    written = read_yaml(path, label, loaded.problems)
    if not isinstance(written, Document):
        found = "is empty" if written is None else "is not a mapping of keys to values"
        raise InputError(Problem(f"{found}. A recipe needs `environment`, `algorithm` and `steps`.", place=label))
    document = tidy(written, path.parent, loaded.problems)
    extended = extend(document, path.parent, [*chain, path.resolve()], loaded)
    if "imports" in document:
        loaded.imports_file = path
    return extended


def extend(document: Document, folder: Path, chain: list[Path], loaded: LoadedRecipe) -> Document:
    name = document.get("extends")
    if name is None:
        return document.without("extends")

    def refuse(message: str) -> InputError:
        return InputError(*loaded.problems, document.problem(["extends"], message))

    if not isinstance(name, str):
        raise refuse("must be one path or one bundled name.")
    try:
        parent_path = find_recipe(name, folder)
    except FileNotFoundError as error:
        raise refuse(str(error)) from None
    if parent_path.resolve() in chain:
        raise refuse(f"{name} leads back to this recipe.")
    if len(chain) >= MAX_EXTENDS:
        raise refuse(f"more than the limit of {MAX_EXTENDS} recipes extend one another.")
    parent = _read(parent_path, chain, loaded)
    return overlay(without_claims(parent).without("name", "description"), document.without("extends"))
