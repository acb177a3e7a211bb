"""Finds components through entry points, and loads only those that a recipe names."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import TypeVar

from rlcli.algorithms.settings import AlgorithmSettings
from rlcli.errors import describe, suggest

Own = TypeVar("Own", bound=AlgorithmSettings)

_registered: dict[str, type[AlgorithmSettings]] = {}


@cache
def _installed() -> dict[str, list[EntryPoint]]:
    found: dict[str, list[EntryPoint]] = {}
    for point in entry_points(group="rlcli.algorithms"):
        found.setdefault(point.name.lower(), []).append(point)
    return found


def is_installed(name: str) -> bool:
    return name in _installed()


def register_algorithm(settings: type[Own]) -> type[Own]:
    """Class decorator that adds an algorithm from a file in a recipe's `imports`."""
    name = settings.model_fields["name"].default
    if is_installed(name):
        raise ValueError(f"an installed algorithm is already called {name}")
    _registered[name] = settings
    return settings


def algorithm_names() -> list[str]:
    return sorted({*_installed(), *_registered})


def find_algorithm(name: str) -> type[AlgorithmSettings]:
    """Raises ValueError with a message for the user."""
    if name in _registered:
        return _registered[name]
    if name not in _installed():
        if name == "her":
            raise ValueError("HER is a replay buffer. Name an off-policy algorithm, and give it `her: true`.")
        raise ValueError(f"there is no algorithm called {name}.{suggest(name, algorithm_names())}")
    first, *others = _installed()[name]
    if others:
        raise ValueError(f"two packages offer {name}: {first.module} and {others[0].module}. Uninstall one.")
    try:
        settings = first.load()
    except Exception as error:
        raise ValueError(f"the plugin {first.value} does not load: {describe(error)}") from error
    if not (isinstance(settings, type) and issubclass(settings, AlgorithmSettings)):
        raise ValueError(f"the plugin {first.value} is not a subclass of rlcli.plugin.AlgorithmSettings.")
    return settings
