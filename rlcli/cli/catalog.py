"""`rlcli new`, `list` and `schema`: what there is, and a place to start."""

import json
import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rlcli.cli import options
from rlcli.errors import InputError


class Kind(StrEnum):
    recipes = "recipes"
    algorithms = "algorithms"
    rewards = "rewards"
    bonuses = "bonuses"
    environments = "environments"
    wrappers = "wrappers"


def new(
    file: Annotated[Path, typer.Argument(help="The recipe to write.")] = Path("recipe.yaml"),
    source: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="RECIPE", help="Start from this recipe.", autocompletion=options.complete_recipe
        ),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Declare a first task on this MJCF or URDF file.")
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write a recipe to start from, with the schema that gives an editor completion."""
    from rlcli.cli.output import say, show_json
    from rlcli.recipe.starter import starter_text, write_starter

    file = file if file.suffix or not file.name else file.with_suffix(".yaml")
    if source and model:
        raise InputError("Give --from or --model, not both.")
    if model:
        from rlcli.environments.robots.starter.recipe import starter_for
    written = write_starter(file, starter_for(model, file.parent) if model else starter_text(source, file), force)
    if as_json:
        show_json({"files": list(map(str, written))})
    else:
        quoted = shlex.quote(str(file))
        say(f"Wrote {' and '.join(map(str, written))}\n\nNext:\n  rlcli check {quoted}\n  rlcli train {quoted}")


def list_components(
    kind: Annotated[Kind | None, typer.Argument(help="Default: recipes and components.", case_sensitive=False)] = None,
    as_json: options.Json = False,
) -> None:
    """List the bundled recipes, algorithms, rewards, bonuses, environments or wrappers."""
    from rlcli.cli.output import say, show_json, show_rows

    listed = {each.value: _entries(each) for each in ([kind] if kind else list(Kind)[:4])}
    if as_json:
        show_json(listed)
        return
    for title, entries in listed.items():
        say(title, "bold")
        show_rows([list(entry.values()) for entry in entries], indent="  ")
    if not kind:
        say("Also: rlcli list environments, rlcli list wrappers", "dim")


def _entries(kind: Kind) -> list[dict[str, str]]:
    from rlcli import registry
    from rlcli.algorithms.settings import ALL_ACTIONS
    from rlcli.environments import lookup, wrappers
    from rlcli.recipe.loading import bundled_recipes, load_recipe

    if kind == Kind.recipes:
        return [{"name": name, "description": load_recipe(name).document["description"]} for name in bundled_recipes()]
    if not (catalog := registry.CATALOGS.get(kind.value)):
        return [
            {"name": name} for name in (wrappers.LIBRARY_WRAPPERS if kind == Kind.wrappers else lookup.registered_ids())
        ]
    entries = []
    for name in catalog.names():
        try:
            settings = catalog.find(name)
            spaces, description = getattr(settings, "action_spaces", ()), (settings.__doc__ or "").partition("\n")[0]
        except ValueError as error:
            spaces, description = (), f"Unusable: {error}"
        actions = {"actions": "any action" if spaces == ALL_ACTIONS else "/".join(spaces)}
        entries.append({"name": name} | (actions if kind == Kind.algorithms else {}) | {"description": description})
    return entries


def schema(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the reference of every key instead.")] = False,
) -> None:
    """Print the JSON Schema of a recipe."""
    from rlcli.recipe.reference import reference_markdown
    from rlcli.recipe.schema import recipe_schema

    print(reference_markdown().rstrip() if markdown else json.dumps(recipe_schema(), indent=1))
