"""The one gate through which a recipe's own Python runs."""

import hashlib
import importlib
import importlib.util
import json
import sys
import traceback
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import platformdirs

from rlcli import files
from rlcli.errors import FOREIGN_ERRORS, SettingError, UntrustedError, describe, suggest

_loaded_from_files: set[str] = set()


@dataclass
class Imports:
    """The modules that a recipe's `imports` brought in."""

    modules: dict[str, ModuleType] = field(default_factory=dict)
    # Each listed file, and each neighbour that it imported, by its path relative to the listed file's folder.
    sources: dict[str, Path] = field(default_factory=dict)
    # Whether the recipe has imports that were not run, so that what they define is unknown.
    unrun: bool = False

    def find_class(self, dotted: str, kind: type) -> Any:
        """The class `module.Class` or `module:Class`, or None if the module is not among the imports."""
        module_name, _, name = dotted.replace(":", ".").rpartition(".")
        if module_name not in self.modules:
            return None
        members = vars(self.modules[module_name]).items()
        classes = {key: value for key, value in members if isinstance(value, type) and issubclass(value, kind)}
        # A class that the module merely imported could be any library's, with any side effect.
        ours = {name.partition(".")[0].removesuffix(".py") for name in [*self.modules, *self.sources]}
        ours |= {Path(source).parts[0] for source in self.sources}
        classes = {key: value for key, value in classes.items() if value.__module__.partition(".")[0] in ours}
        if name not in classes:
            raise LookupError(f"{module_name} defines no {kind.__name__} class called {name}.{suggest(name, classes)}")
        return classes[name]


def run_imports(entries: Sequence[str]) -> Imports:
    imports = Imports()
    # One process may train several recipes, whose files share a name.
    while entries and _loaded_from_files:
        sys.modules.pop(_loaded_from_files.pop(), None)
    for index, entry in enumerate(entries):
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*Overriding environment")
                if entry.endswith(".py"):
                    _import_file(Path(entry), imports)
                else:
                    imports.modules[entry] = importlib.import_module(entry)
        except SettingError as error:
            raise SettingError(f"imports.{index}", str(error)) from None
        except FOREIGN_ERRORS as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == entry]
            where = f" at line {lines[-1]}" if lines else ""
            hint = f" For a file, write {entry}.py." if getattr(error, "name", None) == entry else ""
            message = f"importing {Path(entry).name} failed{where}: {describe(error)}.{hint}"
            raise SettingError(f"imports.{index}", message) from error
    return imports


def _import_file(path: Path, imports: Imports) -> None:
    name = path.stem
    if name in sys.modules and getattr(sys.modules[name], "__file__", None) != str(path):
        raise SettingError("", f"a module called {name} is already loaded. Rename {path.name}.")
    before = set(sys.modules)
    if name not in before:
        module = ModuleType(name)
        module.__file__ = str(path)
        module.__spec__ = importlib.util.spec_from_file_location(name, path)
        sys.modules[name] = module
        _loaded_from_files.add(name)
        sys.path.append(str(path.parent))
        # Cached bytecode would change a run's inputs, and can be stale within a second of an edit.
        wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            importlib.invalidate_caches()
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        finally:
            sys.dont_write_bytecode = wrote_bytecode
            sys.path.remove(str(path.parent))
    imports.modules[name] = sys.modules[name]
    imports.sources[path.name] = path
    for loaded in set(sys.modules) - before:
        source, top = Path(vars(sys.modules[loaded]).get("__file__") or ""), path.parent / loaded.partition(".")[0]
        if source == top.with_suffix(".py") or source.is_relative_to(top):
            _loaded_from_files.add(loaded)
            imports.sources[source.relative_to(path.parent).as_posix()] = source


def _record(run: Path) -> Path:
    """Where this user's trust in a run is noted: by its content, so that moving the run keeps it."""
    paths = [run / "recipe.yaml", *sorted(path for path in (run / "inputs").rglob("*") if path.is_file())]
    listing = [(path.relative_to(run).as_posix(), files.sha256(path)) for path in paths]
    return platformdirs.user_state_path("rlcli") / "trusted" / hashlib.sha256(json.dumps(listing).encode()).hexdigest()


def remember(run: Path, sources: dict[str, Path]) -> None:
    record = _record(run)
    files.make_folder(record.parent)
    files.write_text(record, json.dumps({name: str(path) for name, path in sources.items()}))


def require(run: Path, entries: Sequence[str], trust_code: bool) -> None:
    if entries and not trust_code and not _record(run).exists():
        raise UntrustedError(
            f"{run} runs its own Python ({', '.join(Path(entry).name for entry in entries)}), and was not made by you "
            f"on this machine, or has changed since. Read the code in {run / 'inputs'}, then pass --trust-code."
        )


def originals(run: Path) -> dict[str, Path]:
    """Where this user's files were when the run copied them, by their names in the run."""
    record = _record(run)
    noted = json.loads(record.read_text(encoding="utf-8")) if record.exists() else {}
    return {name: Path(path) for name, path in noted.items()}
