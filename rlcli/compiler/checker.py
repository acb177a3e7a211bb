"""Collects a recipe's problems, so that all are reported at once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from rlcli.demonstrations.episodes import Demonstrations
from rlcli.environments import lookup
from rlcli.environments.facts import TaskFacts, match, probe
from rlcli.environments.randomization.ranges import Match
from rlcli.environments.wrappers import find_wrapper, library_name
from rlcli.errors import InputError, Problem, SettingError, SettingErrors
from rlcli.policies.card import PolicyCard
from rlcli.recipe.document import Document, KeyPath
from rlcli.recipe.environment import Environment
from rlcli.recipe.fields import explain
from rlcli.recipe.randomization import Entry
from rlcli.trust import Imports, run_imports

Model = TypeVar("Model")


@dataclass(frozen=True)
class Services:
    """What the compiler needs of the layers above it."""

    # The policy file of a run or a checkpoint.
    find_policy: Callable[..., Path]
    # The policy that a recipe would train, if that can be known without running its code.
    card_of_recipe: Callable[[Path], PolicyCard | None]
    run_code: bool
    trust_code: bool


@dataclass
class Checker:
    problems: list[Problem]
    services: Services
    imports: Imports = field(default_factory=Imports)
    unverified: list[str] = field(default_factory=list)
    episodes: dict[object, Demonstrations] = field(default_factory=dict)
    _probed: dict[str, TaskFacts] = field(default_factory=dict)
    _matched: dict[object, list[Match]] = field(default_factory=dict)

    @property
    def blind(self) -> bool:
        return self.imports.unrun

    def refuse(self, document: Document, path: KeyPath, message: str) -> None:
        self.problems.append(document.problem(path, message))

    def refuse_setting(self, document: Document, section: KeyPath, error: SettingError | SettingErrors) -> None:
        for each in error.errors if isinstance(error, SettingErrors) else [error]:
            keys = [int(key) if key.isdigit() else key for key in each.key.split(".") if key]
            self.refuse(document, [*section, *keys], str(each))

    def cannot_verify(self, what: str) -> None:
        if what not in self.unverified:
            self.unverified.append(what)

    def run_imports(self, entries: list[str], document: Document) -> None:
        try:
            self.imports = run_imports(entries)
        except SettingError as error:
            self.refuse_setting(document, [], error)

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(*sorted(self.problems, key=_in_reading_order))

    def validated(self, validate: Callable[[Any], Model], value: Any, document: Document, *path: Any) -> Model | None:
        try:
            return validate(value)
        except ValidationError as error:
            for detail in error.errors():
                self.refuse(document, [*path, *detail["loc"]], explain(detail))
        except ValueError as error:
            self.refuse(document, path, str(error))
        return None

    def probed(self, settings: Environment, document: Document, *path: Any) -> TaskFacts | None:
        if self.blind and self._needs_imports(settings):
            self.cannot_verify(f"the environment {settings.title}, and whether the algorithm fits it")
            return None
        # Building would stop at the first unknown wrapper.
        for index, wrapper in enumerate(settings.wrappers):
            try:
                find_wrapper(wrapper.name, self.imports)
            except LookupError as unknown:
                self.refuse(document, [*path, "wrappers", index], str(unknown))
        key = settings.model_dump_json()
        try:
            self._probed[key] = self._probed.get(key) or probe(settings, self.imports)
        except (SettingError, SettingErrors) as error:
            self.refuse_setting(document, path, error)
        return self._probed.get(key)

    def matched(self, task: TaskFacts, entries: list[Entry], document: Document, *path: Any) -> list[Match]:
        key = task.settings.model_dump_json(), *(entry.model_dump_json() for entry in entries)
        try:
            if entries and key not in self._matched:
                self._matched[key] = match(task.settings, self.imports, entries)
        except SettingErrors as error:
            self.refuse_setting(document, [*path, "randomization"], error)
        return self._matched.get(key, [])

    def _needs_imports(self, settings: Environment) -> bool:
        try:
            if settings.id is not None:
                lookup.find_environment(settings.id, self.imports)
        except SettingError:
            return True
        return not all(library_name(wrapper.name) for wrapper in settings.wrappers)


def _in_reading_order(problem: Problem) -> tuple[str, int]:
    file, _, line = problem.place.rpartition(":")
    return (file, int(line)) if line.isdigit() else (problem.place, 0)
