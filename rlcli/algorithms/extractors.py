"""What an installed features extractor declares about itself, without importing torch."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import ValidationError

from rlcli import registry
from rlcli.errors import SettingError
from rlcli.recipe.fields import Settings, explain

if TYPE_CHECKING:
    from rlcli.environments.facts import TaskFacts


class ExtractorSettings(Settings):
    """Subclass it with `name: Literal["mine"] = "mine"`. Its fields are a policy's `features_extractor_kwargs`."""

    name: str

    # An SB3 features extractor as "module:Class", which takes the observation space and `settings`.
    module: ClassVar[str]

    def problems(self, task: "TaskFacts") -> Iterator[SettingError]:
        yield from ()


def is_installed(network: Any) -> bool:
    return registry.plain_name(getattr(network, "features_extractor_class", None)) in registry.extractors.installed


def extractor_of(network: Any) -> ExtractorSettings:
    """From `policy_kwargs` that name an installed one. Raises ValueError."""
    return registry.extractors.validate(
        (network.features_extractor_kwargs or {}) | {"name": network.features_extractor_class}
    )


def extractor_problems(network: Any, task: "TaskFacts") -> Iterator[SettingError]:
    try:
        for error in extractor_of(network).problems(task):
            yield SettingError("policy_kwargs.features_extractor_class", str(error))
    except ValidationError as error:
        for detail in error.errors():
            yield SettingError(
                ".".join(["policy_kwargs.features_extractor_kwargs", *map(str, detail["loc"])]), explain(detail)
            )
    except ValueError as error:
        yield SettingError("policy_kwargs.features_extractor_class", str(error))
