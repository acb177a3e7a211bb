"""Draws MuJoCo scenes without OpenGL, by casting rays from the camera."""

import copy
from operator import attrgetter
from typing import Any

import mujoco
import numpy as np

from rlcli.video.shading import Hits, Shader

MOST_SHAPES = 10_000
MARKER_OBJECTS = (int(mujoco.mjtObj.mjOBJ_SITE), int(mujoco.mjtObj.mjOBJ_TENDON))
FAINT_ALPHA = 0.25
CELL_PIXELS = 3
VISIBLE_DIFFERENCE = 6


class RayCaster:
    def load(self, model: mujoco.MjModel, view: dict[str, Any], width: int, height: int, plain: bool) -> None:
        model, self._plain = copy.copy(model), plain
        self._model, self._data, self._camera = model, mujoco.MjData(model), mujoco.MjvCamera()
        for name, value in view.items():
            setattr(self._camera, name, value)
        # Rays skip a body whose collision shapes they miss, even where its visible shapes are larger.
        model.body_bvhadr[:] = -1
        self._options = mujoco.MjvOption()
        self._scene = mujoco.MjvScene(model, MOST_SHAPES)
        self._shader = Shader(model)
        self._width, self._height = width, height

    def draw(self, model_fields: dict[str, np.ndarray], pose: dict[str, np.ndarray]) -> np.ndarray:
        model, data = self._model, self._data
        model_fields.pop("sky", None)
        for target, fields in ((model, model_fields), (data, pose)):
            for name, values in fields.items():
                attrgetter(name)(target)[:] = values
        for colours in (model.geom_rgba, model.mat_rgba):
            # A ray stops at any geom that is not wholly clear, so a faint one would look solid.
            colours[colours[:, 3] < FAINT_ALPHA, 3] = 0
        mujoco.mj_fwdKinematics(model, data)
        mujoco.mjv_updateScene(model, data, self._options, None, self._camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene)
        if self._plain:
            return self._trace(*np.indices((self._height, self._width)).reshape(2, -1)).reshape(self._height, -1, 3)
        return self._picture()

    def close(self) -> None:
        """Holds nothing but memory."""

    def _picture(self) -> np.ndarray:
        """Most of a picture is flat, so rays go to the corners of cells, and inside only where the corners differ."""
        rows, columns = np.mgrid[: self._height + CELL_PIXELS : CELL_PIXELS, : self._width + CELL_PIXELS : CELL_PIXELS]
        grid = self._trace(rows.ravel(), columns.ravel()).reshape(*rows.shape, 3)
        corners = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, :-1], grid[1:, 1:]])
        uneven = np.ptp(corners, axis=0).max(axis=2) > VISIBLE_DIFFERENCE
        picture = self._enlarge(corners[0])
        rows, columns = np.nonzero(self._enlarge(uneven))
        if len(rows):
            picture[rows, columns] = self._trace(rows, columns)
        return picture

    def _enlarge(self, cells: np.ndarray) -> np.ndarray:
        return cells.repeat(CELL_PIXELS, axis=1)[:, : self._width].repeat(CELL_PIXELS, axis=0)[: self._height]

    def _trace(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        eye = mujoco.mjv_averageCamera(*self._scene.camera)
        pixel_angle = (eye.frustum_top - eye.frustum_bottom) / eye.frustum_near / self._height
        across, upward = columns + (1 - self._width) / 2, (self._height - 1) / 2 - rows
        axes = np.array([np.cross(eye.forward, eye.up) * pixel_angle, eye.up * pixel_angle], dtype=float)
        directions = np.stack([across, upward], axis=1) @ axes + eye.forward
        directions /= np.sqrt(np.einsum("ij,ij->i", directions, directions))[:, None]

        hits = self._cast(eye.pos.astype(float), directions)
        colours = self._shader.shade(hits, self._data, pixel_angle)
        for shape in self._scene.geoms[: self._scene.ngeom]:
            if shape.objtype in MARKER_OBJECTS:
                self._shader.blend(colours, _cast_at_marker(shape, hits), shape.rgba)
        return (colours.clip(0, 1) * 255).astype(np.uint8)

    def _cast(self, origin: np.ndarray, directions: np.ndarray) -> Hits:
        count = len(directions)
        hits = Hits(origin, directions, np.empty(count, np.int32), np.empty(count), np.zeros((count, 3)))
        mujoco.mj_multiRay(
            self._model,
            self._data,
            pnt=origin,
            vec=directions.ravel(),
            geomgroup=self._options.geomgroup,
            flg_static=True,
            bodyexclude=-1,
            geomid=hits.geoms,
            dist=hits.distances,
            normal=hits.normals.ravel(),
            nray=count,
            cutoff=mujoco.mjMAXVAL,
        )
        return hits


def _cast_at_marker(shape: mujoco.MjvGeom, hits: Hits) -> dict[int, float]:
    """The rays that see a site or tendon, which `mj_multiRay` ignores, and how squarely each meets it."""
    position, rotation, size = shape.pos.astype(float), shape.mat.astype(float).ravel(), shape.size.astype(float)
    offset = position - hits.origin
    passes_close = offset @ offset - (hits.directions @ offset) ** 2 <= size @ size + 2 * size[0] * size[2]
    facing, normal = {}, np.zeros(3)
    for ray in np.flatnonzero(passes_close).tolist():
        direction = hits.directions[ray]
        distance = mujoco.mju_rayGeom(position, rotation, size, hits.origin, direction, shape.type, normal)
        if distance > 0 and (hits.geoms[ray] < 0 or distance < hits.distances[ray]):
            facing[ray] = abs(normal @ direction)
    return facing
