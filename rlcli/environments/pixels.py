"""Gives the policy a camera's picture."""

import os
import weakref
from functools import cache
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlcli.environments.formats import HIDDEN
from rlcli.errors import RunError, SettingError, listing
from rlcli.recipe.environment import Environment, Observe
from rlcli.video.cameras import RenderCamera, find_simulation, maze_side
from rlcli.video.opengl import HOW_TO_GET, start_opengl
from rlcli.video.pygame_setup import quiet_pygame

if TYPE_CHECKING:
    from rlcli.video.mujoco_camera import Studio

# Starting OpenGL takes half a second and a process, so the copies of a task share it while any is open.
_studios: "weakref.WeakValueDictionary[Any, Studio]" = weakref.WeakValueDictionary()


@cache
def _has_opengl(_: str | None) -> bool:
    if opengl := start_opengl():
        opengl.close()
    return bool(opengl)


def _renderer(wanted: str) -> str:
    if wanted != "rays" and _has_opengl(os.environ.get("MUJOCO_GL")):
        return "opengl"
    if wanted == "opengl":
        message = f"OpenGL does not start here. {HOW_TO_GET} A policy would see other pictures under `rays`."
        raise SettingError("observe.pixels.renderer", message)
    return "rays"


class Pixels(gym.ObservationWrapper[Any, Any, Any]):
    def __init__(self, env: gym.Env[Any, Any], settings: Environment, observe: Observe) -> None:
        super().__init__(env)
        self.observe, self._task = observe, settings.model_dump_json()
        self._studio: Studio | None = None
        self._simulation = simulation = find_simulation(env)
        if simulation:
            self._frame_the_scene(simulation)
        elif observe.joints or observe.pixels.camera or observe.pixels.renderer != "auto":
            message = f"`joints`, `camera` and `renderer` are for MuJoCo tasks, and {settings.title} is none."
            raise SettingError("observe", message)
        elif "rgb_array" not in (env.metadata.get("render_modes") or ()):
            raise SettingError("observe", f"{settings.title} has no MuJoCo model, and no `rgb_array` render mode.")
        else:
            self._camera = RenderCamera(env)
        members: dict[str, Any] = {"pixels": spaces.Box(0, 255, (*observe.pixels.size, 3), np.uint8)}
        if observe.joints:
            members["joints"] = spaces.Box(-np.inf, np.inf, (2 * len(self._positions),))
        own = env.observation_space
        if observe.state == "hidden":
            members[HIDDEN] = spaces.flatten_space(own)
        elif observe.state:
            members |= dict(own.spaces) if isinstance(own, spaces.Dict) else {"state": own}
        self.observation_space = spaces.Dict(list(members.items())) if len(members) > 1 else members["pixels"]

    def _frame_the_scene(self, simulation: Any) -> None:
        from rlcli.environments.robots.parts import driven_joints
        from rlcli.video.scene import Scene, usual_camera

        model, pixels, maze = simulation.model, self.observe.pixels, maze_side(self.env)
        cameras = [model.camera(number).name for number in range(model.ncam)]
        if pixels.camera is not None and pixels.camera not in cameras:
            message = f"no camera is called {pixels.camera}.{listing(pixels.camera, cameras)}"
            raise SettingError("observe.pixels.camera", message)
        camera = usual_camera(simulation, maze is not None) if pixels.camera is None else cameras.index(pixels.camera)
        self.observed_scene = Scene(simulation, camera, *pixels.size, _renderer(pixels.renderer), maze)
        joints = driven_joints(model)
        self._positions, self._velocities = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        if self.observe.joints and not len(joints):
            raise SettingError("observe.joints", "no actuator of this model drives a hinge or a slide.")

    def observation(self, observation: Any) -> Any:
        parts: dict[str, Any] = {"pixels": self._drawn() if self._simulation else self._rendered()}
        if self.observe.joints:
            data = self._simulation.data
            parts["joints"] = np.concatenate(
                [data.qpos[self._positions], data.qvel[self._velocities]], dtype=np.float32
            )
        if self.observe.state == "hidden":
            parts[HIDDEN] = spaces.flatten(self.env.observation_space, observation)
        elif self.observe.state:
            parts |= observation if isinstance(observation, dict) else {"state": observation}
        return parts if len(parts) > 1 else parts["pixels"]

    def _drawn(self) -> np.ndarray:
        if self._studio is None:
            key = self._task, self.observed_scene.renderer, frozenset(self.observed_scene.varied)
            self._studio = _studios[key] = _studios.get(key) or self._open_studio()
        return self._studio.draw(self.observed_scene)

    def _open_studio(self) -> "Studio":
        from rlcli.video.mujoco_camera import Studio
        from rlcli.video.ray_casting import RayCaster

        if not (renderer := RayCaster() if self.observed_scene.renderer == "rays" else start_opengl()):
            raise RunError("OpenGL no longer starts.")
        studio = Studio(renderer, plain=True)
        weakref.finalize(studio, renderer.close)
        return studio

    def _rendered(self) -> np.ndarray:
        from PIL import Image

        with quiet_pygame(display=False):
            picture = Image.fromarray(self._camera.capture())
        return np.asarray(picture.resize(self.observe.pixels.size[::-1], Image.Resampling.BOX))

    def close(self) -> None:
        self._studio = None
        super().close()
