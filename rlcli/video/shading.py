"""The colour that each ray sees."""

from dataclasses import dataclass

import mujoco
import numpy as np

HORIZON = np.array([0.80, 0.86, 0.92])
ZENITH = np.array([0.35, 0.55, 0.85])
SUN = np.array([0.3, -0.3, 0.9])
AMBIENT, HEADLIGHT, SUNLIGHT = 0.35, 0.45, 0.3
CHECKER_CONTRAST = 0.2
CHECKERS_PER_EXTENT = 8
UNSET_RGBA = (0.5, 0.5, 0.5, 1.0)


@dataclass(frozen=True)
class Hits:
    """Rays from one point, and the geom (or -1), distance and surface normal where each ends."""

    origin: np.ndarray
    directions: np.ndarray
    geoms: np.ndarray
    distances: np.ndarray
    normals: np.ndarray


class Shader:
    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        textures = model.mat_texid[:, mujoco.mjtTextureRole.mjTEXROLE_RGB]
        self._tints = np.array([_average_colour(model, texture) for texture in textures]).reshape(-1, 3)

    def shade(self, hits: Hits, data: mujoco.MjData, pixel_angle: float) -> np.ndarray:
        facing = np.abs(np.einsum("ij,ij->i", hits.normals, hits.directions))
        light = AMBIENT + HEADLIGHT * facing + SUNLIGHT * (hits.normals @ SUN).clip(0)
        for plane in np.flatnonzero(self._model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE):
            rays = np.flatnonzero(hits.geoms == plane)
            points = hits.origin + hits.directions[rays] * hits.distances[rays, None]
            pixel_length = hits.distances[rays] * pixel_angle / facing[rays].clip(1e-6)
            light[rays] = 1 + self._checkers(points @ data.geom_xmat[plane].reshape(3, 3), pixel_length)
        colours = self._geom_colours()[hits.geoms] * light[:, None]
        sky = hits.geoms < 0
        colours[sky] = HORIZON + (ZENITH - HORIZON) * np.abs(hits.directions[sky, 2:])
        return colours

    def blend(self, colours: np.ndarray, facing_by_ray: dict[int, float], rgba: np.ndarray) -> None:
        """Paints a marker, which may be translucent, over the rays that see it."""
        rays = list(facing_by_ray)
        light = AMBIENT + (1 - AMBIENT) * np.array(list(facing_by_ray.values()))
        colours[rays] += rgba[3] * (light[:, None] * rgba[:3] - colours[rays])

    def _geom_colours(self) -> np.ndarray:
        """A texture multiplies a geom's colour."""
        model = self._model
        colours, has_material = own_colours(model)[:, :3], model.geom_matid >= 0
        colours[has_material] *= self._tints[model.geom_matid[has_material]]
        return colours

    def _checkers(self, points: np.ndarray, pixel_length: np.ndarray) -> np.ndarray:
        """Squares that show motion over a floor. They fade where they would be small enough to flicker."""
        side = self._model.stat.extent / CHECKERS_PER_EXTENT
        squares = np.floor(points[:, :2] / side).astype(np.int64)
        signs = (squares[:, 0] + squares[:, 1]) % 2 * 2 - 1
        return CHECKER_CONTRAST * signs * (1 - 3 * pixel_length / side).clip(0)


def own_colours(model: mujoco.MjModel) -> np.ndarray:
    """Each geom's RGBA. As in MuJoCo, its own overrides its material's."""
    colours = model.geom_rgba.copy()
    inherits = (model.geom_matid >= 0) & (colours == UNSET_RGBA).all(axis=1)
    colours[inherits] = model.mat_rgba[model.geom_matid[inherits]]
    return colours


def _average_colour(model: mujoco.MjModel, texture: int) -> np.ndarray:
    if texture < 0:
        return np.ones(3)
    return np.broadcast_to(texture_pixels(model, texture).mean(axis=0) / 255, 3)


def texture_pixels(model: mujoco.MjModel, texture: int) -> np.ndarray:
    """A view of the model's own, with a row for each pixel."""
    start, channels = model.tex_adr[texture], model.tex_nchannel[texture]
    size = model.tex_width[texture] * model.tex_height[texture] * channels
    return model.tex_data[start : start + size].reshape(-1, channels)[:, :3]
