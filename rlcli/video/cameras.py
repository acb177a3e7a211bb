"""Where an environment's frames come from, and how long one of its steps lasts."""

import sys
from contextlib import closing
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from rlcli.errors import InputError, describe
from rlcli.video.opengl import start_opengl

ATARI_FPS = 60
DEFAULT_FPS = 30


class Camera(Protocol):
    step_seconds: float

    def capture(self) -> np.ndarray:
        """A new array of height x width x 3 bytes, of the same size every time."""

    def close(self) -> None: ...


def find_simulation(env: gym.Env) -> Any:
    """The environment that holds the task's MuJoCo `model` and `data`, or None."""
    if not (mujoco := sys.modules.get("mujoco")):
        return None
    # Mazes and Kitchen keep theirs in an attribute, and may repeat its model themselves.
    for candidate in (*vars(env.unwrapped).values(), env.unwrapped):
        own = vars(candidate) if isinstance(candidate, gym.Env) else {}
        if isinstance(own.get("model"), mujoco.MjModel) and isinstance(own.get("data"), mujoco.MjData):
            return candidate
    return None


def observed_scene(env: gym.Env) -> Any:
    """The scene of a MuJoCo task whose policy observes pixels, or None."""
    return env.get_wrapper_attr("observed_scene") if env.has_wrapper_attr("observed_scene") else None


def open_camera(env: gym.Env) -> Camera:
    simulation, observed = find_simulation(env), observed_scene(env)
    if observed or hasattr(simulation, "mujoco_renderer") or hasattr(simulation, "model_spec"):
        # Imported late, because an unusable MUJOCO_GL makes importing MuJoCo raise.
        from rlcli.video.mujoco_camera import MujocoCamera

        return MujocoCamera(simulation, maze_side(env), observed)
    return RenderCamera(env)


def mujoco_backend() -> str:
    """How MuJoCo tasks would be drawn on this machine."""
    if (opengl := start_opengl()) is None:
        return "ray casting"
    with closing(opengl):
        return opengl.description


class RenderCamera:
    """Films what the environment's own `render` draws."""

    def __init__(self, env: gym.Env) -> None:
        self._env = env
        self._shape: tuple[int, ...] | None = None
        self.step_seconds = _step_seconds(env)
        modes = env.metadata.get("render_modes") or []
        if "rgb_array" not in modes:
            raise self._refusal(f"rgb_array is not among its render modes ({', '.join(map(str, modes)) or 'none'})")

    def capture(self) -> np.ndarray:
        frame = self._render()
        if not isinstance(frame, np.ndarray):
            found = "None" if frame is None else f"a {type(frame).__name__}"
            raise self._refusal(f"render() returned {found}, where an RGB array is needed")
        if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] not in (3, 4) or frame.size == 0:
            raise self._refusal(
                f"render() returned {frame.dtype} of shape {frame.shape}, where uint8 of (height, width, 3) is needed"
            )
        self._shape = self._shape or frame.shape
        if frame.shape != self._shape:
            raise self._refusal(f"its frames changed shape from {self._shape} to {frame.shape}")
        return frame[:, :, :3].copy()

    def close(self) -> None:
        """The environment owns whatever it draws with."""

    def _render(self) -> Any:
        # Random numbers drawn for the picture must not be missing from the episode.
        generator = self._env.np_random.bit_generator
        state = generator.state
        try:
            return self._env.render()
        except Exception as error:
            raise self._refusal(f"render() raised {describe(error)}") from error
        finally:
            generator.state = state

    def _refusal(self, cause: str) -> InputError:
        name = self._env.spec.id if self._env.spec else type(self._env.unwrapped).__name__
        return InputError(f"{name} cannot be filmed: {cause.rstrip('.')}.")


def _step_seconds(env: gym.Env) -> float:
    game: Any = env.unwrapped
    if hasattr(game, "ale"):
        skip = game._frameskip
        # A pair is a range to draw from, which leaves out its upper end.
        return (skip if isinstance(skip, int) else (sum(skip) - 1) / 2) / ATARI_FPS
    # Gymnasium's own `dt` is a whole step, and its render_fps not always real time. Another's may be a substep.
    if hasattr(game, "dt") and (type(game).__module__.startswith("gymnasium.") or "render_fps" not in env.metadata):
        return float(game.dt)
    return 1 / float(env.metadata.get("render_fps") or DEFAULT_FPS)


def maze_side(env: gym.Env) -> float | None:
    maze: Any = getattr(env.unwrapped, "maze", None)
    if not hasattr(maze, "maze_size_scaling"):
        return None
    return max(maze.map_length, maze.map_width) * maze.maze_size_scaling
