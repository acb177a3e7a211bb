"""The environment that one of RL Zoo's ids stands for here."""

import re
import warnings
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

import gymnasium as gym

from rlcli.environments import lookup
from rlcli.errors import SettingError
from rlcli.trust import Imports, run_imports

# RL Zoo's NoVel tasks set these entries of the observation to zero.
_VELOCITIES = {
    "CartPole": [1, 3],
    "MountainCar": [1],
    "MountainCarContinuous": [1],
    "Pendulum": [2],
    "LunarLander": [2, 3, 5],
    "LunarLanderContinuous": [2, 3, 5],
}
# The packages that RL Zoo imports for their tasks: the ids, the module, and the name to install.
_PACKAGES = (
    (r".*Bullet.*", "pybullet_envs_gymnasium", "pybullet-envs-gymnasium"),
    (r"MiniGrid-.*", "minigrid", "minigrid"),
    (r"parking-.*", "highway_env", "highway-env"),
    (r"Panda.*", "panda_gym", "panda-gym"),
)


@dataclass
class Task:
    id: str
    is_atari: bool = False
    imports: list[str] = field(default_factory=list)
    randomization: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def unversioned(env_id: str) -> str:
    return re.sub(r"-v\d+$", "", env_id).lower()


def find_task(env_id: str) -> Task:
    """Raises SettingError."""
    task = Task(env_id)
    if (masked := re.fullmatch(r"(\w+)NoVel(-v\d+)", env_id)) and masked[1] in _VELOCITIES:
        task.id = masked[1] + masked[2]
        task.randomization = [
            {"parameter": "observation_mask", "names": list(map(str, _VELOCITIES[masked[1]])), "set": 1}
        ]
    for pattern, module, package in _PACKAGES:
        if re.fullmatch(pattern, env_id):
            if find_spec(module) is None:
                raise SettingError("id", f"{env_id} needs a package: pip install {package}")
            task.imports = [module]
            run_imports(task.imports)
    spec = _working_spec(task.id)
    if unversioned(spec.id) == unversioned(task.id) and spec.id.lower() != task.id.lower():
        task.notes.append(f"{task.id} is no longer available, so {spec.id} takes its place. Its scores may differ.")
    task.id, task.is_atari = spec.id, lookup.is_atari(spec)
    return task


def _working_spec(env_id: str) -> Any:
    """The newest version takes the place of one that is gone, or that is registered only to say so."""
    try:
        spec = lookup.find_environment(env_id, Imports())
        with warnings.catch_warnings(action="ignore"):
            if not lookup.is_atari(spec):
                gym.make(spec, disable_env_checker=True).close()
    except Exception:
        return lookup.find_environment(unversioned(env_id) if _has_others(env_id) else env_id, Imports())
    return spec


def _has_others(env_id: str) -> bool:
    return unversioned(env_id) in map(unversioned, lookup.registered_ids())
