"""`rlcli doctor`."""

import os
import shutil
from collections.abc import Callable
from importlib import import_module, metadata

import typer

from rlcli.cli import options
from rlcli.cli.failures import FAILED
from rlcli.errors import describe


def doctor(as_json: options.Json = False) -> None:
    """Check this machine: libraries, simulators, video and plugins."""
    from rlcli.cli.output import say, show_json, show_rows, stdout_reserved

    checks: dict[str, Callable[[], str]] = {
        "versions": _versions,
        "machine": _machine,
        "gpu": _gpu,
        "components": _components,
        "imitation": _imitation,
        "mujoco": lambda: _steps("Hopper-v5"),
        "atari": lambda: _extra("atari", "ALE/Pong-v5"),
        "robotics": lambda: _extra("robotics", "FetchReach-v4"),
        "video": _video,
        "export": lambda: ", ".join(
            f"{name} {import_module(name).__version__}" for name in ("onnxscript", "onnxruntime")
        ),
    }
    findings = {}
    for name, examine in checks.items():
        try:
            with stdout_reserved():
                findings[name] = {"ok": True, "detail": examine()}
        except Exception as error:
            findings[name] = {"ok": False, "detail": describe(error)}
    healthy = all(finding["ok"] for finding in findings.values())
    if as_json:
        show_json({"ok": healthy, "checks": findings})
    else:
        show_rows(("ok" if found["ok"] else "FAULT", name, found["detail"]) for name, found in findings.items())
        say("No fault found." if healthy else "Something is broken: see FAULT above.", "green" if healthy else "red")
    if not healthy:
        raise typer.Exit(FAILED)


def _versions() -> str:
    from rlcli.runs.manifest import installed_versions

    return ", ".join(f"{name} {version}" for name, version in installed_versions().items())


def _machine() -> str:
    from rlcli.machine import total_memory
    from rlcli.runs.manifest import this_platform

    sizes = f"{total_memory() / 1e9:.0f} GB of memory, {shutil.disk_usage('.').free / 1e9:.0f} GB of free disk"
    return f"{' '.join(this_platform().values())}, {os.cpu_count()} cores, {sizes}"


def _gpu() -> str:
    from torch import cuda

    return ", ".join(cuda.get_device_name(index) for index in range(cuda.device_count())) or "none that torch can use"


def _components() -> str:
    from rlcli import registry

    for name in registry.algorithms.names():
        registry.algorithms.find(name).load_learner()
    for catalog in (registry.rewards, registry.bonuses):
        for name in catalog.names():
            catalog.find(name).load_model()
    return "all load: " + ", ".join(f"{len(catalog.names())} {kind}" for kind, catalog in registry.CATALOGS.items())


def _imitation() -> str:
    from rlcli.imitation_library import VERSION, folder, imitation

    imitation("rewards.reward_nets")
    return f"{VERSION}, in {folder()}"


def _steps(env_id: str) -> str:
    from rlcli.environments.building import build_task
    from rlcli.recipe.environment import Environment
    from rlcli.trust import Imports

    with build_task(Environment(id=env_id), Imports()).env as env:
        env.reset(seed=0)
        env.step(env.action_space.sample())
    return f"{env_id} runs"


def _extra(extra: str, env_id: str) -> str:
    from rlcli.environments import lookup

    return _steps(env_id) if lookup.load_extra(extra) else f"not installed: {lookup.install_command(extra)}"


def _video() -> str:
    from rlcli.video.cameras import mujoco_backend

    return f"av {metadata.version('av')}; MuJoCo is drawn by {mujoco_backend()}"
