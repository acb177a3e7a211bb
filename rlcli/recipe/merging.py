"""How one recipe is laid over another: by `extends`, `--set`, a stage or a scenario."""

import os
from pathlib import Path
from typing import Any

from rlcli.errors import InputError, Problem
from rlcli.recipe.document import SCHEDULES, Document, KeyPath
from rlcli.recipe.draws import SHAPES
from rlcli.recipe.robot import Declared
from rlcli.recipe.yaml_text import MAX_DEPTH, parse_yaml
from rlcli.registry import plain_name

_SHORT_FOR = {"environment": "id", "algorithm": "name", "student": "name", "reward": "name", "demonstrations": "path"}
SOURCES = {"path", "minari", "expert"}


def tidy(value: Any, folder: Path, problems: list[Problem], path: KeyPath = ()) -> Any:
    """A copy with keys in lower case, short forms written out, and paths made independent of `folder`."""
    if isinstance(value, list):
        return [tidy(item, folder, problems, path) for item in value]
    if not isinstance(value, Document):
        return _anchored(value, folder, path)
    if tuple(path[:1]) == ("sweep",) and path[-1] in ("variants", "grid", "space"):
        return _tidy_choices(value, folder, problems, are_recipes=path[-1] == "variants")
    own_names = "kwargs" in path or "features_extractor_kwargs" in path or tuple(path[-1:]) == ("scenarios",)
    # The parts of a Dict observation.
    own_names = own_names or ("demonstrations" in path and path[-1] == "observations")
    own_names = own_names or _names_a_robots_parts(path)
    result = Document(value.place)
    for written, item in value.items():
        key, place = written if own_names else str(written).lower(), value.places[written]
        if key in result:
            problems.append(Problem(f"is repeated from {result.places[key]}. Keep one.", key, place))
        if not own_names and key in _SHORT_FOR and isinstance(item, str) and "demonstrations" not in path:
            short, item = item, Document(place)
            item.put(_SHORT_FOR[key], short, place)
        if not path and key == "imports" and isinstance(item, str):
            item = [item]
        result.put(key, tidy(item, folder, problems, (*path, key)), place)
    return result


def _tidy_choices(choices: Document, folder: Path, problems: list[Problem], are_recipes: bool) -> Document:
    """A sweep's values, each tidied as it would be at the place in a recipe that it is for."""
    result = choices.without()
    for key, value in choices.items():
        result[key] = tidy(value, folder, problems, () if are_recipes else tuple(str(key).lower().split(".")))
        parent = result[key].get("extends") if are_recipes and isinstance(value, Document) else None
        if isinstance(parent, str) and os.path.exists(folder / parent):  # noqa: PTH110
            result[key]["extends"] = str(folder.resolve() / parent)
    return result


def _names_a_robots_parts(path: KeyPath) -> bool:
    section, key = ("", "", *path)[-2:]
    return key in ("commands", "rewards", "at_most") or section in ("actions", "reset")


def _anchored(value: Any, folder: Path, path: KeyPath) -> Any:
    if not isinstance(value, str):
        return value
    target = folder / Path(value).expanduser() if value.startswith("~/") else folder / value
    is_declared = "model" in path[-1:] and not {"kwargs", "algorithm"} & set(path)
    names_a_model = is_declared or tuple(path[-2:]) == ("kwargs", "xml_file")
    is_path = (
        tuple(path) == ("init",)
        or (tuple(path) == ("imports",) and value.endswith(".py"))
        or tuple(path[-2:]) in (("demonstrations", "path"), ("reward", "pairs"), ("reward", "image"))
        # These may also be a bundled recipe, an id, or a stage.
        or (
            tuple(path[-2:]) in (("demonstrations", "expert"), ("demonstrations", "minari"), ("reward", "from"))
            and (os.path.exists(target) or value.lower().endswith(".zip"))  # noqa: PTH110 (false for any unusable name)
        )
        # Any other name is one of Gymnasium's own models, or of ours.
        or (names_a_model and ("/" in value or os.path.isfile(target)))  # noqa: PTH113
    )
    return str(target.resolve()) if is_path else value


def merge(base: Document, over: Document) -> Document:
    """Mappings merge, lists replace, and a component given another name starts afresh."""
    result = base.without()
    result.place = over.place or base.place
    for key, value in over.items():
        below = base.get(key)
        if isinstance(value, Document) and isinstance(below, Document) and not _starts_afresh(key, below, value):
            value = merge_environment(below, value) if key == "environment" else merge(below, value)
        result.put(key, value, over.places[key])
    return result


def merge_environment(base: Document, over: Document) -> Document:
    """An `id` takes the place of a declared task, and a `model` that of an `id`."""
    replaced = ("id", "kwargs") if "model" in over else Declared.model_fields if "id" in over else ()
    return merge(base.without(*replaced), over)


def _starts_afresh(key: str, below: Document, value: Document) -> bool:
    if key == "demonstrations":
        return bool(SOURCES & set(value) and SOURCES & set(below) - set(value))
    if key == "reward" and "name" not in below and "expression" in below:
        return plain_name(value.get("name", "expression")) != "expression"
    if key in ("algorithm", "student", "reward"):
        return "name" in value and "name" in below and plain_name(value["name"]) != plain_name(below["name"])
    shapes = {*SCHEDULES, *SHAPES}
    return bool(shapes & set(value) and shapes & set(below))


def without_claims(document: Document) -> Document:
    """`expect` belongs to a recipe as written, so whatever changes the recipe drops it."""
    result = document.without()
    if isinstance(evaluation := result.get("evaluation"), Document):
        result["evaluation"] = evaluation = _without_expect(evaluation)
        if isinstance(scenarios := evaluation.get("scenarios"), Document):
            evaluation["scenarios"] = scenarios = scenarios.without()
            scenarios.update({k: _without_expect(v) for k, v in scenarios.items() if isinstance(v, Document)})
    if isinstance(stages := result.get("stages"), list):
        result["stages"] = [without_claims(stage) if isinstance(stage, Document) else stage for stage in stages]
    return result


def _without_expect(section: Document) -> Document:
    # A run's recipe has an empty one, and dropping that would look like a change.
    return section.without("expect") if section.get("expect") is not None else section.without()


def parse_override(text: str, problems: list[Problem]) -> Document:
    """One `--set KEY=VALUE`, as the recipe fragment that it stands for."""
    dotted, equals, written = text.partition("=")
    keys = dotted.strip().split(".")
    if not equals or not all(keys) or len(keys) > MAX_DEPTH:
        raise InputError(Problem(f"{text!r} is not KEY=VALUE, such as algorithm.gamma=0.98.", place="--set"))
    return fragment(keys, parse_yaml(written, "--set", problems, numbered=False), "--set", problems)


def fragment(keys: list[str], value: Any, place: str, problems: list[Problem]) -> Document:
    """The recipe that holds only this value, under these keys."""
    for key in reversed(keys):
        inner, value = value, Document()
        value.put(key, inner, place)
    return tidy(value, Path.cwd(), problems)


def overlay(document: Document, over: Document) -> Document:
    """As `merge`, and a key also takes the place of the same key in each stage, which would otherwise hide it."""
    result = merge(document.without("seed", "seeds") if over.keys() & {"seed", "seeds"} else document, over)
    if "stages" not in over and isinstance(stages := result.get("stages"), list):
        shared = over.without("name")
        result["stages"] = [merge(s, _also_in(shared, s)) if isinstance(s, Document) else s for s in stages]
    return result


def _also_in(over: Document, stage: Document) -> Document:
    common = over.only(*stage)
    for key, value in common.items():
        below = stage[key]
        if isinstance(value, Document) and isinstance(below, Document) and not _starts_afresh(key, below, value):
            common[key] = _also_in(value, below)
    return common


def apply_override(document: Document, override: Document) -> Document:
    """As `overlay`, and `stages.NAME.KEY` reaches into one stage, by its name or its index."""
    stages, changes = document.get("stages"), override.get("stages")
    if not isinstance(changes, Document):
        return overlay(document, override)
    result = document.without()
    result["stages"] = stages = list(stages) if isinstance(stages, list) else []
    for label, change in changes.items():
        found = [
            index
            for index, stage in enumerate(stages)
            if isinstance(stage, Document) and label in (str(index), str(stage.get("name")).lower())
        ]
        if not found or not isinstance(change, Document):
            raise InputError(Problem("names no key of one of the recipe's `stages`.", f"stages.{label}", "--set"))
        stages[found[0]] = merge(stages[found[0]], change)
    return result
