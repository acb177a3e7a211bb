"""Finds the Gymnasium specification that an id stands for."""

import contextlib
import io
import re
import warnings
from importlib import import_module
from importlib.util import find_spec

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

import rlcli.tasks
from rlcli.errors import SettingError, suggest
from rlcli.trust import Imports

# Each extra's module, and the ids that plainly belong to it.
_EXTRAS = {
    "atari": ("ale_py", r"ALE/.*|.*NoFrameskip.*|(Pong|Breakout|SpaceInvaders|Seaquest|Qbert|MsPacman)(-v\d)?"),
    "robotics": ("gymnasium_robotics", r"(Fetch|Hand|Adroit|PointMaze|AntMaze|FrankaKitchen).*"),
}
_SIMULATORS = ("gymnasium.envs.", "gymnasium_robotics.", "ale_py.", "rlcli.")


def install_command(extra: str) -> str:
    return f'pip install "rlcli[{extra}]"'


def load_extra(extra: str) -> bool:
    """Registers an extra's environments, and says whether it is installed."""
    module = _EXTRAS[extra][0]
    if find_spec(module) is None:
        return False
    # Both print notices about matters that do not concern the recipe.
    with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings(action="ignore"):
        import_module(module)
    return True


def registered_ids() -> list[str]:
    for extra in _EXTRAS:
        load_extra(extra)
    return sorted(gym.registry)


def find_environment(env_id: str, imports: Imports) -> EnvSpec:
    module, _, name = env_id.strip().rpartition(":")
    if module == rlcli.tasks.__name__:
        module = ""
    if module and module not in imports.modules:
        raise SettingError("id", f"this would run the module {module}. List it, or its file, under `imports`.")
    if spec := None if module and name in vars(imports.modules[module]) else _registered(name):
        return spec
    try:
        if env_class := imports.find_class(env_id, gym.Env):
            return EnvSpec(name.rpartition(".")[2], entry_point=env_class)
    except LookupError as error:
        raise SettingError("id", str(error)) from None
    for extra, (_, pattern) in _EXTRAS.items():
        if re.fullmatch(pattern, name, re.IGNORECASE) and not load_extra(extra):
            raise SettingError("id", f"{name} needs the {extra} extra: {install_command(extra)}")
    known_ids = [] if _registered(name) else registered_ids()
    if spec := _registered(name):
        return spec
    versions = [known for known in known_ids if _unversioned(known) == _unversioned(name)]
    hint = f" Did you mean {versions[-1]}?" if versions else suggest(name, known_ids)
    raise SettingError("id", f"there is no environment called {name}.{hint or ' See `rlcli list environments`.'}")


def _unversioned(env_id: str) -> str:
    return re.sub(r"-v\d+$", "", env_id.lower())


def _registered(name: str) -> EnvSpec | None:
    """In any letter case. A name without a version stands for the newest."""
    if name in gym.registry:
        return gym.registry[name]
    matches = [spec for key, spec in gym.registry.items() if name.lower() in (key.lower(), _unversioned(key))]
    return max(matches, key=lambda spec: spec.version or 0, default=None)


def is_simulator(spec: EnvSpec) -> bool:
    """Whether this is a library's simulation, and so surely no real robot."""
    return isinstance(spec.entry_point, str) and spec.entry_point.startswith(_SIMULATORS)


def is_atari(spec: EnvSpec) -> bool:
    return isinstance(spec.entry_point, str) and spec.entry_point.startswith("ale_py.")
