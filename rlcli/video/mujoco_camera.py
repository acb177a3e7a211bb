"""Films a MuJoCo task from a copy of its simulation, so that filming cannot change the original."""

import copy
from typing import Any

import mujoco
import numpy as np

from rlcli.video.opengl import start_opengl
from rlcli.video.ray_casting import RayCaster

# What tasks change in their model as they run, to move a goal or to vary a scene.
CHANGING_FIELDS = (
    *("body_pos", "body_quat", "cam_pos", "cam_quat", "light_pos", "light_dir", "mat_rgba", "tendon_rgba"),
    *("geom_pos", "geom_quat", "geom_size", "geom_rbound", "geom_aabb", "geom_rgba", "geom_matid"),
    *("site_pos", "site_quat", "site_size", "site_rgba"),
)
POSE_FIELDS = ("qpos", "mocap_pos", "mocap_quat")
DEFAULT_SIDE = 480


class MujocoCamera:
    def __init__(self, env: Any, maze_side: float | None) -> None:
        self._env = env
        self._maze_side = maze_side
        self._original: mujoco.MjModel | None = None
        self._renderer = start_opengl() or RayCaster()
        self.step_seconds = float(env.dt)

    def capture(self) -> np.ndarray:
        if self._original is not self._env.model:
            self._load()
        for name in CHANGING_FIELDS:
            getattr(self._model, name)[:] = getattr(self._original, name)
        mujoco.mj_copyData(self._data, self._model, self._env.data)
        if hasattr(self._env, "_render_callback"):
            self._place_markers()
        if self._camera_id >= 0:
            self._keep_floor_under_camera()
        return self._renderer.draw(
            {name: getattr(self._model, name) for name in CHANGING_FIELDS},
            {name: getattr(self._data, name) for name in POSE_FIELDS},
        )

    def close(self) -> None:
        self._renderer.close()

    def _load(self) -> None:
        self._original = self._env.model
        self._model = copy.copy(self._original)
        self._data = mujoco.MjData(self._model)
        self._model.geom_sameframe[:] = 0  # Otherwise a floor at the origin could not be moved.
        settings = self._env.mujoco_renderer
        self._camera_id = settings.camera_id
        if self._camera_id < 0 and self._maze_side is None:
            self._camera_id = mujoco.mj_name2id(self._model, mujoco.mjtObj.mjOBJ_CAMERA, "track")
        self._renderer.load(self._model, self._view(), settings.width or DEFAULT_SIDE, settings.height or DEFAULT_SIDE)

    def _view(self) -> dict[str, Any]:
        """The fields of an `MjvCamera`."""
        if self._camera_id >= 0:
            return {"type": int(mujoco.mjtCamera.mjCAMERA_FIXED), "fixedcamid": self._camera_id}
        if self._maze_side is not None:
            # From above, because the ant's own cameras end up inside the walls.
            return {"lookat": np.zeros(3), "distance": 1.5 * self._maze_side, "elevation": -75}
        overview = {"lookat": np.median(self._env.data.geom_xpos, axis=0), "distance": self._model.stat.extent}
        return overview | (self._env.mujoco_renderer.default_cam_config or {})

    def _keep_floor_under_camera(self) -> None:
        """A floor is endless to the physics but drawn with edges, and a good runner passes them within seconds."""
        model = self._model
        is_level = (model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE) & (model.geom_quat[:, 0] == 1)
        is_large = (model.geom_size[:, :2] > model.stat.extent).all(axis=1)
        for floor in np.flatnonzero(is_level & is_large & (model.geom_bodyid == 0)):
            # Jumps of half the floor's width keep its pattern in place.
            jump = model.geom_size[floor, :2]
            away = self._data.cam_xpos[self._camera_id, :2] - model.geom_pos[floor, :2]
            model.geom_pos[floor, :2] += np.round(away / jump) * jump

    def _place_markers(self) -> None:
        """gymnasium-robotics shows goals by editing the simulation, so its callback gets a double that has the copy."""
        double = object.__new__(type(self._env))  # copy.copy would build the whole environment again.
        vars(double).update(vars(self._env), model=self._model, data=self._data)
        double._render_callback()
