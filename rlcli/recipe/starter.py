"""The first recipe that `rlcli new` writes."""

import json
import os
from pathlib import Path

from rlcli import files
from rlcli.errors import InputError
from rlcli.recipe.loading import bundled_recipes, find_recipe, load_recipe
from rlcli.recipe.schema import recipe_schema
from rlcli.recipe.yaml_text import dump_yaml

SCHEMA_FILE = "rlcli.schema.json"

_STARTER = """\
environment:
  id: Pendulum-v1       # see: rlcli list environments
  n_envs: 4
  normalize: true

algorithm:
  name: ppo             # see: rlcli list algorithms
  n_steps: 512          # every other key is the library's own hyperparameter name
  gamma: 0.9
  learning_rate: {linear: [1e-3, 0]}

steps: 100_000
seed: 0

evaluation:
  episodes: 20
"""


def write_starter(file: Path, text: str, force: bool) -> list[Path]:
    """Returns the files written: the recipe, and the schema if none was beside it."""
    files.prepare_output(file, [".yaml", ".yml"], force)
    files.write_text(file, f"# yaml-language-server: $schema={SCHEMA_FILE}\n{text}")
    if (schema := file.with_name(SCHEMA_FILE)).exists() and not force:
        return [file]
    files.write_text(schema, json.dumps(recipe_schema(), indent=1))
    return [file, schema]


def starter_text(source: str | None, file: Path) -> str:
    if source is None:
        return _STARTER
    load_recipe(source)
    path = find_recipe(source)
    if path in bundled_recipes().values():
        return path.read_text(encoding="utf-8")
    if path.resolve() == file.resolve():
        raise InputError(f"{file} cannot start from itself. Choose another name.")
    # A copy would break the relative paths in it, and take a run's code past the trust gate.
    return dump_yaml({"extends": os.path.relpath(path.resolve(), file.resolve().parent)})
