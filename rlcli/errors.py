"""The ways in which a command ends early."""

import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

# What the code of an environment or a plugin may raise. A driver that calls sys.exit() has failed too.
FOREIGN_ERRORS = (Exception, SystemExit)
_MOST_LISTED = 80


@dataclass(frozen=True)
class Problem:
    """One mistake in the input. `place` is such as `hopper.yaml:14`, and `key` such as `algorithm.gamma`."""

    message: str
    key: str = ""
    place: str = ""

    def __str__(self) -> str:
        text = f"{self.key}: {self.message}" if self.key else self.message
        return f"{self.place}  {text}" if self.place else text


class InputError(Exception):
    """A recipe, flag, path or run is wrong, and no work was done."""

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = list(dict.fromkeys(Problem(p) if isinstance(p, str) else p for p in problems))
        super().__init__("\n".join(map(str, self.problems)))


class UntrustedError(InputError):
    """A file cannot be opened without running code in it."""


class SettingError(Exception):
    """A setting cannot work. The compiler adds the file and line of `key`, a dotted path within the section."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class SettingErrors(Exception):
    """Several at once."""

    def __init__(self, errors: list[SettingError]) -> None:
        super().__init__(" ".join(map(str, errors)))
        self.errors = errors


class RunError(Exception):
    """The work started and failed."""


class GaveUp(RunError):
    """A learner cannot go on, and has left its best policy so far in its actor. That is saved before the run fails."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped training, after a checkpoint."""

    def __init__(self, signal_number: int, message: str = "") -> None:
        super().__init__(message)
        self.signal_number = signal_number


def interrupt(number: int, _: object) -> None:
    """A handler that makes any signal end the work as Ctrl-C does."""
    raise Interrupted(number)


def suggest(word: object, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the nearest choice or else lists a short set of them."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(str(word).lower(), by_lowercase, n=1, cutoff=0.7):
        return f" Did you mean {by_lowercase[close[0]]}?"
    if 0 < len(by_lowercase) <= 30:
        return f" Choose from: {', '.join(by_lowercase.values())}."
    return ""


def listing(word: str, choices: Iterable[str]) -> str:
    """Sentences, with a leading space, that name the nearest choice if one is near, and list them."""
    names = [choice for choice in choices if choice]
    near = suggest(word, names)
    shown = ", ".join(names[:_MOST_LISTED]) + f", and {len(names) - _MOST_LISTED} more" * (len(names) > _MOST_LISTED)
    return near * near.startswith(" Did") + (f" There are: {shown}." if names else " There are none.")


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


def failed(what: str, error: BaseException) -> RunError:
    """Names the innermost line that is not torch's or NumPy's, which only report their callers' mistakes."""
    frames = traceback.extract_tb(error.__traceback__)
    callers = [frame for frame in frames if not {"torch", "numpy"} & set(Path(frame.filename).parts)] or frames
    return RunError(f"{what} failed at {Path(callers[-1].filename).name}:{callers[-1].lineno}: {describe(error)}")
