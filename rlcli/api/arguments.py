"""What the functions have in common."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

from rlcli.experiments.experiment import Options
from rlcli.runs.observer import Observer

PathLike = str | os.PathLike[str]


class Warner(Observer):
    """Where no observer is given, notes become Python's warnings."""

    def note(self, text: str) -> None:
        warnings.warn(text, stacklevel=2)


class Training(TypedDict, total=False):
    """The options of `train` and `sweep`, none of which changes a result."""

    out: PathLike | None
    or_resume: bool
    force: bool
    jobs: int | None
    ray: str | None
    index: int | None
    track: Sequence[str]
    trust_code: bool
    observer: Observer | None


def options_of(observer: Observer | None = None, out: PathLike | None = None, **flags: Any) -> Options:
    return Options(None if out is None else Path(out), observer=observer or Warner(), **flags)
