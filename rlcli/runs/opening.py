"""Gives a bundle, or a model that SB3 saved, the form of a run's folder."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from rlcli import files
from rlcli.errors import InputError, UntrustedError
from rlcli.policies.card import POLICY_FILE
from rlcli.recipe.yaml_text import dump_yaml
from rlcli.runs.bundle_files import is_bundle, unpack
from rlcli.runs.checkpoints import PROGRESS_FILE, Progress, find_policy
from rlcli.runs.folder import RECIPE, Run
from rlcli.runs.manifest import Manifest


def zip_in(path: Path) -> Path | None:
    """The zip that a path names, or leads into, as `results.zip/seed-0` does."""
    return next((p for p in (path, *path.parents) if p.suffix.lower() == ".zip" and os.path.isfile(p)), None)  # noqa: PTH113


@contextmanager
def opened(path: Path, trust_code: bool | None = None) -> Iterator[Path]:
    """The path itself, unless it is a zip's. With `trust_code` None, the zip must be a bundle."""
    if not (archive := zip_in(path)):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="rlcli-") as scratch:
        folder = Path(scratch).resolve()
        if is_bundle(archive):
            unpack(archive, folder)
        elif trust_code is None:
            raise InputError(f"{archive} is not a bundle: a file that `rlcli pack` wrote.")
        else:
            _adopt(archive, folder, trust_code)

        def as_named(text: str) -> str:
            return text.replace(str(folder), str(archive))

        try:
            yield folder / path.relative_to(archive)
        except UntrustedError as error:
            message = f"{archive} runs its own Python. Unzip it to read the code in `inputs`, then pass --trust-code."
            raise UntrustedError(message) from error
        except InputError as error:
            problems = (replace(p, message=as_named(p.message), place=as_named(p.place)) for p in error.problems)
            raise InputError(*problems) from error


def _adopt(archive: Path, folder: Path, trust_code: bool) -> None:
    if not trust_code:
        raise UntrustedError(f"{archive} is no bundle, and an SB3 zip runs code as it opens. Pass --trust-code.")
    from rlcli.policies.adopting import adopted

    snapshot = adopted(archive)
    (last := folder / "checkpoints" / "last").mkdir(parents=True)
    snapshot.write(last / POLICY_FILE)
    card = snapshot.card
    environment = {"normalize": card.normalize.model_dump(), "frame_stack": card.frame_stack}
    files.write_text(folder / RECIPE, dump_yaml({"environment": environment, "algorithm": card.algorithm}))
    files.write_text(last / PROGRESS_FILE, Progress().model_dump_json())
    Run(folder, Manifest(threads=1, inputs={}, steps=card.step)).update()


@cache
def _kept_until_exit() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="rlcli-")


def policy_in(path: Path, with_reward: bool = False, *, trust_code: bool) -> Path:
    """As `find_policy`, and for a zip too."""
    with opened(path, trust_code) as folder:
        found = find_policy(folder, with_reward)
        if folder == path:
            return found
        (kept := Path(_kept_until_exit().name, files.sha256(found))).mkdir(exist_ok=True)
        return Path(shutil.copy(found, kept))
