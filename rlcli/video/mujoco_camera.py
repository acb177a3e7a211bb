"""Draws a MuJoCo task from a copy of its simulation, so that a picture cannot change the original."""

import copy
from dataclasses import replace
from operator import attrgetter
from typing import Any

import mujoco
import numpy as np

from rlcli.video import props
from rlcli.video.opengl import OpenGL, start_opengl
from rlcli.video.ray_casting import RayCaster
from rlcli.video.scene import Scene, spec_of, usual_camera

# What tasks change in their model as they run, to move a goal or to vary a scene.
CHANGING_FIELDS = (
    *("body_pos", "body_quat", "mat_rgba", "tendon_rgba", "site_pos", "site_quat", "site_size", "site_rgba"),
    *("cam_pos", "cam_quat", "cam_pos0", "cam_poscom0", "cam_mat0", "cam_fovy", "vis.headlight.diffuse"),
    *("light_pos", "light_pos0", "light_poscom0", "light_dir", "light_dir0", "light_diffuse"),
    *("geom_type", "geom_pos", "geom_quat", "geom_size", "geom_rbound", "geom_aabb", "geom_rgba", "geom_matid"),
)
POSE_FIELDS = ("qpos", "mocap_pos", "mocap_quat")
DEFAULT_SIDE = 480


class Studio:
    """Keeps nothing of a picture, so all the copies of a task can share one."""

    def __init__(self, renderer: OpenGL | RayCaster, plain: bool) -> None:
        """A `plain` picture has no shadows or antialiasing on any graphics card, and a ray for each pixel."""
        self._renderer, self._plain = renderer, plain
        self._model: Any = None

    def load(self, scene: Scene) -> None:
        original = scene.simulation.model
        if scene.varied & {"texture", "sky_color", "distractors"} and (spec := spec_of(scene.simulation)):
            props.add_props(spec, scene.varied, original.stat.extent)
            self._model = spec.compile()
            for name in ("extent", "meansize", "center"):
                setattr(self._model.stat, name, getattr(original.stat, name))
        else:
            self._model = copy.copy(original)
        self._data = mujoco.MjData(self._model)
        self._model.geom_sameframe[:] = 0  # Otherwise a floor at the origin could not be moved.
        self._fields = {name: attrgetter(name)(self._model) for name in CHANGING_FIELDS}
        self._sent: dict[str, bytes] = {}
        self._renderer.load(self._model, _view(scene), scene.width, scene.height, self._plain)

    def draw(self, scene: Scene) -> np.ndarray:
        simulation = scene.simulation
        if self._model is None:
            self.load(scene)
        for name, field in self._fields.items():
            original = attrgetter(name)(simulation.model)
            field[: len(original)] = original
        for name in POSE_FIELDS:
            getattr(self._data, name)[:] = getattr(simulation.data, name)
        if hasattr(simulation, "_render_callback"):
            self._place_markers(simulation)
        for edit in scene.edits.values():
            edit(self._model, self._data)
        if scene.camera >= 0:
            self._keep_floor_under_camera(scene.camera)
        fields = self._fields | ({"sky": props.sky_pixels(self._model)} if "sky_color" in scene.varied else {})
        changed = {name: field for name, field in fields.items() if self._sent.get(name) != field.tobytes()}
        self._sent |= {name: field.tobytes() for name, field in changed.items()}
        return self._renderer.draw(changed, {name: getattr(self._data, name) for name in POSE_FIELDS})

    def _keep_floor_under_camera(self, camera: int) -> None:
        """A floor is endless to the physics but drawn with edges, and a good runner passes them within seconds."""
        model = self._model
        is_level = (model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE) & (model.geom_quat[:, 0] == 1)
        is_large = (model.geom_size[:, :2] > model.stat.extent).all(axis=1)
        for floor in np.flatnonzero(is_level & is_large & (model.geom_bodyid == 0)):
            mujoco.mj_fwdKinematics(model, self._data)
            # Jumps of half the floor's width keep its pattern in place.
            jump = model.geom_size[floor, :2]
            away = self._data.cam_xpos[camera, :2] - model.geom_pos[floor, :2]
            model.geom_pos[floor, :2] += np.round(away / jump) * jump

    def _place_markers(self, simulation: Any) -> None:
        """gymnasium-robotics shows goals by editing the simulation, so its callback gets a double that has the copy."""
        mujoco.mj_fwdKinematics(self._model, self._data)
        double = object.__new__(type(simulation))  # copy.copy would build the whole environment again.
        vars(double).update(vars(simulation), model=self._model, data=self._data)
        double._render_callback()


def _view(scene: Scene) -> dict[str, Any]:
    """The fields of an `MjvCamera`."""
    model, kinds = scene.simulation.model, mujoco.mjtCamera
    if scene.camera >= 0:
        return {"type": int(kinds.mjCAMERA_FIXED), "fixedcamid": scene.camera}
    if scene.maze_side is not None:
        # From above, because the ant's own cameras end up inside the walls.
        return {"lookat": np.zeros(3), "distance": 1.5 * scene.maze_side, "elevation": -75}
    # From the model's own pose, so that the view does not depend on which episode came first.
    mujoco.mj_kinematics(model, data := mujoco.MjData(model))
    view = {"lookat": np.median(data.geom_xpos, axis=0), "distance": model.stat.extent}
    if settings := getattr(scene.simulation, "mujoco_renderer", None):
        return view | (settings.default_cam_config or {})
    view = {"lookat": model.stat.center, "distance": 2 * model.stat.extent, "azimuth": 120, "elevation": -20}
    if len(floating := model.jnt_bodyid[:1][model.jnt_type[:1] == mujoco.mjtJoint.mjJNT_FREE]):
        view |= {"type": int(kinds.mjCAMERA_TRACKING), "trackbodyid": int(floating[0])}
    return view


class MujocoCamera:
    """Films a task. One that observes pixels is filmed as its policy sees it, but larger."""

    def __init__(self, simulation: Any, maze_side: float | None, observed: Scene | None) -> None:
        settings = getattr(simulation, "mujoco_renderer", None)
        height, width = (getattr(settings, side, None) or DEFAULT_SIDE for side in ("height", "width"))
        camera = usual_camera(simulation, maze_side is not None)
        self._scene = Scene(simulation, camera, height, width, maze_side=maze_side)
        if observed:
            self._scene = replace(observed, height=height, width=2 * round(height * observed.aspect / 2))
        self._renderer = start_opengl() or RayCaster()
        self._studio, self._original = Studio(self._renderer, plain=False), None
        self.step_seconds = float(getattr(simulation, "dt", simulation.model.opt.timestep))

    def capture(self) -> np.ndarray:
        if self._original is not self._scene.simulation.model:
            self._original = self._scene.simulation.model
            self._studio.load(self._scene)
        return self._studio.draw(self._scene)

    def close(self) -> None:
        self._renderer.close()
