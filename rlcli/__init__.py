"""Reinforcement learning for robotics, from one YAML recipe."""

from typing import TYPE_CHECKING, Any

from rlcli.errors import InputError, RunError

if TYPE_CHECKING:
    from rlcli.api import (
        evaluate,
        export,
        import_zoo,
        load,
        load_reward,
        pack,
        record,
        report,
        reproduce,
        resume,
        sweep,
        train,
    )

__all__ = [
    "InputError",
    "RunError",
    "evaluate",
    "export",
    "import_zoo",
    "load",
    "load_reward",
    "pack",
    "record",
    "report",
    "reproduce",
    "resume",
    "sweep",
    "train",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `rlcli --help` and shell completion stay quick.
    if name not in __all__:
        raise AttributeError(f"module 'rlcli' has no attribute {name!r}")
    from rlcli import api

    return getattr(api, name)
