"""Changes how a scene looks to its camera. The simulation itself is left alone."""

from collections.abc import Callable
from functools import partial
from typing import Any

import mujoco
import numpy as np

from rlcli.environments.randomization.effects import Random
from rlcli.environments.randomization.parameter import Parameter, Rows
from rlcli.environments.robots.parts import geom_names
from rlcli.errors import SettingError, listing
from rlcli.video import props
from rlcli.video.opengl import HOW_TO_GET
from rlcli.video.scene import Scene, spec_of
from rlcli.video.shading import own_colours

# From the values and the rows that vary, to what edits the drawn model and its data before each picture.
Editor = Callable[[np.ndarray, Rows], Callable[[Any, Any], None]]
_FACES_A_BODY = int(mujoco.mjtCamLight.mjCAMLIGHT_TARGETBODY)


class Appearance:
    def __init__(self, scene: Scene, random: Random) -> None:
        self.scene, self.model, self.random = scene, scene.simulation.model, random

    def _parameter(self, name: str, noun: str, elements: Any, nominal: Any, editor: Editor, **rules: Any) -> Parameter:
        needs_opengl = name.startswith(("texture", "sky_", "light_"))
        if needs_opengl and self.scene.renderer == "rays":
            message = f"{name} could have no effect, since ray casting has no textures or lights. {HOW_TO_GET}"
            raise SettingError("parameter", message)
        if name in ("texture", "sky_color", "distractors") and spec_of(self.scene.simulation) is None:
            raise SettingError("parameter", f"{name} needs the task's MJCF file, which it does not keep.")
        varied = np.zeros(len(elements), bool)

        def prepare(rows: Rows, _: np.ndarray) -> None:
            varied[rows] = True
            self.scene.varied.add(name)

        def write(values: np.ndarray) -> None:
            self.scene.edits[name] = editor(values, np.flatnonzero(varied))

        return Parameter(noun, elements, np.array(nominal, float), write, prepare=prepare, **rules)

    def _visible(self) -> tuple[np.ndarray, list[Any]]:
        shown = mujoco.MjvOption().geomgroup[self.model.geom_group.clip(0, mujoco.mjNGROUP - 1)] > 0
        geoms, names = np.flatnonzero(shown & (own_colours(self.model)[:, 3] > 0)), geom_names(self.model)
        return geoms, [names[geom] for geom in geoms]

    def color(self) -> Parameter:
        (geoms, elements), colours = self._visible(), own_colours(self.model)

        def editor(values: np.ndarray, rows: Rows) -> Any:
            painted = np.column_stack([values[rows].clip(0, 1), colours[geoms[rows], 3]])
            self.scene.painted = geoms[rows]
            return lambda model, _: model.geom_rgba.__setitem__(geoms[rows], painted)

        return self._parameter("color", "visible geom", elements, colours[geoms, :3], editor)

    def texture(self) -> Parameter:
        geoms, elements = self._visible()
        is_flat = np.isin(self.model.geom_type, [int(mujoco.mjtGeom.mjGEOM_PLANE), int(mujoco.mjtGeom.mjGEOM_HFIELD)])

        def editor(values: np.ndarray, rows: Rows) -> Any:
            rows = rows[values[rows, 0] >= 0]
            materials = props.pick_materials(values[rows, 0].astype(int), is_flat[geoms[rows]], self.random())
            # A geom's own colour would tint the pattern.
            plain = np.setdiff1d(geoms[rows], self.scene.painted)

            def edit(model: Any, _: Any) -> None:
                model.geom_matid[geoms[rows]] = self.model.nmat + materials
                model.geom_rgba[plain, :3] = 1

            return edit

        return self._parameter("texture", "visible geom", elements, -np.ones(len(geoms)), editor)

    def sky_color(self) -> Parameter:
        def editor(values: np.ndarray, _: Rows) -> Any:
            return lambda model, _: props.paint_sky(model, values[0].clip(0, 1))

        return self._parameter("sky_color", "sky", [("sky_color",)], [props.sky_colour(self.model)], editor)

    def _lights(self, chosen: Any) -> tuple[np.ndarray, list[Any]]:
        lights = np.flatnonzero(self.model.light_active.astype(bool) & chosen)
        return lights, [(self.model.light(light).name or f"light[{light}]",) for light in lights]

    def light_color(self) -> Parameter:
        (lights, elements), headlight = self._lights(True), self.model.vis.headlight

        def editor(values: np.ndarray, _: Rows) -> Any:
            def edit(model: Any, _: Any) -> None:
                model.light_diffuse[lights], model.vis.headlight.diffuse = values[:-1].clip(0), values[-1].clip(0)

            return edit

        elements.append(("headlight",) * bool(headlight.active))
        nominal = [*self.model.light_diffuse[lights], headlight.diffuse]
        return self._parameter("light_color", "light", elements, nominal, editor)

    def _moved(self, name: str, noun: str, chosen: np.ndarray, elements: Any, fields: list[str]) -> Parameter:
        """MuJoCo keeps a place once for each way of tracking a body, and reads the one that is in use."""
        nominal = getattr(self.model, fields[0])[chosen]

        def edit(shift: np.ndarray, model: Any, _: Any) -> None:
            for field in fields:
                getattr(model, field)[chosen] += shift

        return self._parameter(name, noun, elements, nominal, lambda values, _: partial(edit, values - nominal))

    def light_position(self) -> Parameter:
        lights, elements = self._lights(self.model.light_type != mujoco.mjtLightType.mjLIGHT_DIRECTIONAL)
        fields = ["light_pos", "light_pos0", "light_poscom0"]
        return self._moved("light_position", "light that is not directional", lights, elements, fields)

    def light_direction(self) -> Parameter:
        aimed = self.model.light_mode >= _FACES_A_BODY
        lights, elements = self._lights(~aimed & (self.model.light_type != mujoco.mjtLightType.mjLIGHT_POINT))
        noun = "light with a direction of its own"
        return self._moved("light_direction", noun, lights, elements, ["light_dir", "light_dir0"])

    def _camera(self) -> tuple[int, list[tuple[str]]]:
        if (camera := self.scene.camera) < 0:
            known = listing("", [self.model.camera(n).name for n in range(self.model.ncam)])
            raise SettingError("parameter", f"needs one of the model's cameras in `observe.pixels.camera`.{known}")
        return camera, [(self.model.camera(camera).name or "camera",)]

    def camera_position(self) -> Parameter:
        camera, elements = self._camera()
        fields = ["cam_pos", "cam_pos0", "cam_poscom0"]
        return self._moved("camera_position", "observing camera", np.array([camera]), elements, fields)

    def camera_rotation(self) -> Parameter:
        camera, elements = self._camera()
        if self.model.cam_mode[camera] >= _FACES_A_BODY:
            raise SettingError("parameter", "could have no effect, since this camera always faces its target.")

        def editor(values: np.ndarray, _: Rows) -> Any:
            turn, matrix = np.array([1.0, 0, 0, 0]), np.zeros(9)
            mujoco.mju_quatIntegrate(turn, values[0], 1)
            mujoco.mju_quat2Mat(matrix, turn)

            def edit(model: Any, _: Any) -> None:
                mujoco.mju_mulQuat(model.cam_quat[camera], model.cam_quat[camera].copy(), turn)
                model.cam_mat0[camera] = (model.cam_mat0[camera].reshape(3, 3) @ matrix.reshape(3, 3)).ravel()

            return edit

        return self._parameter("camera_rotation", "observing camera", elements, np.zeros((1, 3)), editor)

    def camera_fov(self) -> Parameter:
        camera, elements = self._camera()
        if self.model.cam_sensorsize[camera].any():
            raise SettingError("parameter", "could have no effect, since this camera has a focal length in its place.")

        def editor(values: np.ndarray, _: Rows) -> Any:
            return lambda model, _: model.cam_fovy.__setitem__(camera, values.item())

        nominal = [self.model.cam_fovy[camera]]
        return self._parameter("camera_fov", "observing camera", elements, nominal, editor, positive=True, most=179)

    def distractors(self) -> Parameter:
        camera, _ = self._camera()

        def editor(values: np.ndarray, _: Rows) -> Any:
            return props.Distractors(int(values.item()), camera, self.scene.aspect, self.random())

        rules = {"least": 0, "most": props.MOST_DISTRACTORS, "whole": True}
        return self._parameter("distractors", "scene", [("distractors",)], [0], editor, **rules)
