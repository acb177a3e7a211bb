"""Finds each parameter in one environment. MuJoCo is imported only if the task has imported it."""

from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from rlcli.environments.randomization.attributes import attributes
from rlcli.environments.randomization.parameter import Parameter
from rlcli.environments.randomization.signals import Acting, Sensing
from rlcli.errors import SettingError
from rlcli.recipe.randomization import PARAMETERS
from rlcli.video.cameras import find_simulation, observed_scene

_PHYSICS = PARAMETERS[: PARAMETERS.index("attribute")]
# Those that may change a MuJoCo model.
DYNAMICS = {*_PHYSICS, "attribute"} - {"push"}


class World:
    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self.env, self.random = env, np.random.default_rng(0)
        self.simulation = find_simulation(env)
        self.step_seconds = step_seconds(env)
        self._sensing: Sensing | None = None
        self._acting: Acting | None = None
        self._physics: Any = None
        self._found: dict[str, Parameter] = {}

    @cached_property
    def sensing(self) -> Sensing | None:
        """Asked for once the entries are bound."""
        return self._sensing if self._sensing and self._sensing.effects else None

    @cached_property
    def acting(self) -> Acting | None:
        return self._acting if self._acting and self._acting.effects else None

    def parameter(self, name: str) -> Parameter:
        if name not in self._found:
            self._found[name] = self._find(name)
        return self._found[name]

    def _find(self, name: str) -> Parameter:
        if name == "attribute":
            return attributes(self.env.unwrapped)
        if name.startswith(("observation_", "pixel_")):
            self._sensing = self._sensing or Sensing(self.env, lambda: self.random)
            return getattr(self._sensing, name)()
        if name.startswith("action_"):
            self._acting = self._acting or Acting(self.env, self.simulation, lambda: self.random)
            return getattr(self._acting, name)()
        if not self.simulation:
            message = f"{name} is for MuJoCo tasks, and this is none. Vary it by `attribute`."
            raise SettingError("parameter", message)
        from rlcli.environments.randomization.appearance import Appearance
        from rlcli.environments.randomization.physics import Physics

        if name in _PHYSICS:
            self._physics = self._physics or Physics(self.simulation)
            return getattr(self._physics, name)()
        if not (scene := observed_scene(self.env)):
            raise SettingError("parameter", f"{name} could have no effect, since the policy does not `observe` pixels.")
        return getattr(Appearance(scene, lambda: self.random), name)()

    def settle(self) -> None:
        if self._physics:
            self._physics.settle()


def step_seconds(env: gym.Env[Any, Any]) -> float | None:
    """Where the task says."""
    seconds = getattr(env.unwrapped, "dt", None)
    return float(seconds) if isinstance(seconds, float) else None
