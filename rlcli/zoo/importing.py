"""Finds an entry in an RL Zoo file, converts it, checks the recipe and writes it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlcli import files, registry
from rlcli.errors import InputError, Problem, SettingError, listing, suggest
from rlcli.recipe.document import Document, as_document
from rlcli.recipe.loading import LoadedRecipe
from rlcli.recipe.merging import tidy
from rlcli.recipe.yaml_text import dump_yaml, read_yaml
from rlcli.runs import gate
from rlcli.zoo.entries import Conversion
from rlcli.zoo.tasks import Task, find_task, unversioned

_ALGORITHMS = {
    name: name for name in ("a2c", "ars", "crossq", "ddpg", "dqn", "ppo", "qrdqn", "sac", "td3", "tqc", "trpo")
}
_ALGORITHMS |= {"ppo_lstm": "recurrent_ppo", "recurrent_ppo": "recurrent_ppo", "her": "her"}


@dataclass(frozen=True)
class Imported:
    file: Path
    recipe: dict[str, Any]
    notes: list[str]

    def as_json(self) -> dict[str, Any]:
        return {"file": str(self.file), "recipe": self.recipe, "notes": self.notes}


def import_zoo(file: Path, env_id: str, out: Path, algorithm: str | None, force: bool) -> Imported:
    if file.suffix.lower() == ".py":
        raise InputError(f"{file} is Python, which is not run. Write its entry as YAML.")
    if not (name := _ALGORITHMS.get(written := registry.plain_name(algorithm or file.stem))):
        source = "--algo" if algorithm else f"{file}'s name should give the algorithm, unless --algo does"
        raise InputError(f"{source}: RL Zoo has no algorithm called {written}.{suggest(written, _ALGORITHMS)}")
    files.prepare_output(out, (".yaml", ".yml"), force)
    # RL Zoo lets the last of two equal keys stand, and so must this.
    if not isinstance(entries := read_yaml(file, str(file), [], last_wins=True), Document):
        raise InputError(f"{file} is not one of RL Zoo's files, which hold an entry for each environment.")
    env_id = next((str(key) for key in entries if str(key).lower() == env_id.lower()), env_id)
    if env_id == "atari":
        raise InputError("--env: name a game, such as PongNoFrameskip-v4. It takes the `atari` entry.")
    try:
        task = find_task(env_id)
    except SettingError as error:
        raise InputError(Problem(str(error), place="--env")) from None
    key = _entry_for(entries, env_id, task, file)
    if not isinstance(entry := entries[key], Document):
        raise InputError(entries.problem([key], "is not a mapping of settings."))
    if name == "her" and not (name := _ALGORITHMS.get(str(entry.get("model_class")), "")):
        raise InputError(entry.problem(["model_class"], "must name the algorithm that uses hindsight, such as sac."))
    conversion = Conversion(entry, name, task)
    if conversion.problems:
        raise InputError(*conversion.problems)
    recipe = {"description": f"RL Zoo's {written} settings for {key}."} | conversion.recipe()
    _check(recipe, entries.places[key])
    notes = conversion.notes + [f"It has the settings of the entry {key}."] * (key != env_id)
    files.write_text(out, "".join(f"# {' '.join(note.split())}\n" for note in notes) + dump_yaml(recipe))
    return Imported(out, recipe, notes)


def _entry_for(entries: Document, env_id: str, task: Task, file: Path) -> str:
    """As RL Zoo chooses, except that another version's entry comes before the default."""
    versions = [str(key) for key in entries if unversioned(str(key)) == unversioned(env_id)]
    for key in (env_id, *versions[-1:], "atari" if task.is_atari else "default"):
        if key in entries:
            return key
    raise InputError(f"{file} has no entry for {env_id}.{listing(env_id, map(str, entries))}")


def _check(recipe: dict[str, Any], place: str) -> None:
    """Its imports are packages of tasks that we chose, and none that the file names."""
    problems: list[Problem] = []
    document = tidy(as_document(recipe, place), Path.cwd(), problems)
    gate.compile_trusted(LoadedRecipe(document, problems), trust_code=False)
