"""Finds components through entry points, and loads only those that a recipe names."""

from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import Any, TypeVar

from rlcli.errors import describe, suggest

Own = TypeVar("Own", bound=type)


def plain_name(written: object) -> str:
    return str(written).strip().lower().replace("-", "_")


class Catalog:
    """The components of one kind. Each is a settings class with a `name`."""

    def __init__(self, noun: str, group: str, base: str, hints: dict[str, str] | None = None) -> None:
        self.noun, self.group, self.base, self.hints = noun, group, base, hints or {}
        self.base_name = base.partition(":")[2]
        self.registered: dict[str, Any] = {}

    @cached_property
    def installed(self) -> dict[str, list[EntryPoint]]:
        found: dict[str, list[EntryPoint]] = {}
        for point in entry_points(group=self.group):
            found.setdefault(point.name.lower(), []).append(point)
        return found

    def register(self, settings: Own) -> Own:
        """Class decorator that adds a component from a file in a recipe's `imports`."""
        name = settings.model_fields["name"].default  # type: ignore[attr-defined]
        if name in self.installed:
            raise ValueError(f"an installed {self.noun} is already called {name}")
        self.registered[name] = settings
        return settings

    def names(self) -> list[str]:
        return sorted({*self.installed, *self.registered})

    def find(self, name: str) -> Any:
        """Raises ValueError with a message for the user."""
        if name in self.registered:
            return self.registered[name]
        if name not in self.installed:
            raise ValueError(self.hints.get(name) or f"there is no {self.noun} called {name}.{self._hint(name)}")
        first, *others = self.installed[name]
        if others:
            raise ValueError(f"two packages offer {name}: {first.module} and {others[0].module}. Uninstall one.")
        try:
            settings = first.load()
        except Exception as error:
            raise ValueError(f"the plugin {first.value} does not load: {describe(error)}") from error
        if not (isinstance(settings, type) and issubclass(settings, resolve_name(self.base))):
            raise ValueError(f"the plugin {first.value} is not a subclass of rlcli.plugin.{self.base_name}.")
        return settings

    def _hint(self, name: str) -> str:
        places = [place for place, other in _PLACES.items() if name in other.names()]
        return f" Write it as {places[0].format(name)}." if places else suggest(name, self.names())

    def validate(self, written: Any) -> Any:
        """From a name, or a mapping that holds one."""
        if isinstance(written, resolve_name(self.base)):
            return written
        written = {"name": written} if isinstance(written, str) else written
        if not isinstance(written, dict) or not written.get("name"):
            raise ValueError(f"needs a name. Choose from: {', '.join(self.names())}.")
        name = plain_name(written["name"])
        return self.find(name).model_validate(written | {"name": name})


algorithms = Catalog(
    "algorithm",
    "rlcli.algorithms",
    "rlcli.algorithms.settings:AlgorithmSettings",
    {"her": "HER is a replay buffer. Name an off-policy algorithm, and give it `her: true`."},
)
rewards = Catalog("reward", "rlcli.rewards", "rlcli.rewards.settings:RewardSettings")
bonuses = Catalog("bonus", "rlcli.bonuses", "rlcli.rewards.settings:BonusSettings")
extractors = Catalog("features extractor", "rlcli.extractors", "rlcli.algorithms.extractors:ExtractorSettings")
CATALOGS = {"algorithms": algorithms, "rewards": rewards, "bonuses": bonuses}
_PLACES = {"`algorithm: {}`": algorithms, "`reward: {}`": rewards, "`reward: {{bonuses: [{}]}}`": bonuses}

register_algorithm, register_reward, register_bonus = algorithms.register, rewards.register, bonuses.register
