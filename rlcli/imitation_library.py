"""Fetches and imports the imitation library, whose own pins would downgrade Gymnasium and SB3."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import platformdirs
from filelock import FileLock

from rlcli import files
from rlcli.errors import RunError

VERSION = "1.0.1"
_SHA256 = "b2024f479c0871000a9abf07c09669143332cd66b67b20c13683ff9b80e075b3"


def folder() -> Path:
    return platformdirs.user_cache_path("rlcli") / f"imitation-{VERSION}"


def fetch(note: Callable[[str], object] = str) -> Path:
    """The folder appears whole or not at all, and the user's own environment is left as it is."""
    if (target := folder()).is_dir():
        return target
    files.make_folder(target.parent)
    with FileLock(target.parent / "imitation.lock"):
        if not target.is_dir():
            note(f"Fetching imitation {VERSION} with pip, once, into {target}")
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                _install(Path(scratch)).rename(target)
    return target


def _install(scratch: Path) -> Path:
    wanted, target = scratch / "requirements.txt", scratch / "installed"
    wanted.write_text(f"imitation=={VERSION} --hash=sha256:{_SHA256}\n", encoding="utf-8")
    flags = ["--quiet", "--disable-pip-version-check", "--no-input", "--no-user", "--no-deps", "--require-hashes"]
    command = [sys.executable, "-m", "pip", "install", *flags, "--target", str(target), "-r", str(wanted)]
    pip = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if pip.returncode:
        cause = (pip.stderr.strip().splitlines() or ["pip failed"])[-1].strip()
        raise RunError(
            f"imitation {VERSION} could not be fetched: {cause}\n"
            f"To supply it offline, run `pip install --no-deps --target imitation-{VERSION} imitation=={VERSION}` "
            f"on any machine, and copy that folder to {folder()}"
        )
    return target


def imitation(module: str) -> ModuleType:
    """One of its modules, such as `rewards.reward_nets`."""
    if (place := str(fetch())) not in sys.path:
        sys.path.insert(0, place)
    with _without_seals() if module == "algorithms.mce_irl" else nullcontext():
        return import_module(f"imitation.{module}")


@contextmanager
def _without_seals() -> Iterator[None]:
    """The module names one class of seals, in annotations alone. Importing seals would register its environments."""
    stand_in: Any = SimpleNamespace(base_envs=SimpleNamespace(TabularModelPOMDP=object))
    sys.modules.setdefault("seals", stand_in)
    try:
        yield
    finally:
        if sys.modules["seals"] is stand_in:
            del sys.modules["seals"]
