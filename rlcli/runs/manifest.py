"""manifest.json: what a run is, where it was made, and how it ended."""

import platform
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Literal

from pydantic import BaseModel, Field

FORMAT_VERSION = 1

PACKAGES = (
    *("rlcli", "torch", "numpy", "gymnasium", "stable-baselines3", "sb3-contrib", "mujoco"),
    *("gymnasium-robotics", "ale-py"),
)


def installed_versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in PACKAGES:
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            continue
    return found


def this_platform() -> dict[str, str]:
    import torch

    instructions = torch.backends.cpu.get_cpu_capability()
    return {"system": platform.system(), "machine": platform.machine(), "instructions": instructions}


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    # A run that was killed outright still says "training".
    status: Literal["waiting", "training", "interrupted", "failed", "pruned", "finished"] = "waiting"
    error: str | None = None
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    # The machine that starts to train it fills these in.
    versions: dict[str, str] = {}
    platform: dict[str, str] = {}
    device: str = "cpu"
    engine: Literal["fast", "reference"] = "fast"
    threads: int
    # What its experience and models need, for deciding how many runs fit side by side.
    memory_bytes: int = 0
    exact: bool = True
    # The sha256 of each input, by its path from the run's folder.
    inputs: dict[str, str]
    steps: int = 0
    evaluation: dict[str, Any] | None = None
