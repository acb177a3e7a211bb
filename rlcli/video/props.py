"""What is added to a model only to draw it: a palette of patterns, a plain sky, and distracting shapes."""

from collections.abc import Collection
from itertools import product
from typing import Any

import mujoco
import numpy as np

from rlcli.recipe.draws import PATTERNS
from rlcli.video.shading import texture_pixels

MOST_DISTRACTORS = 32
# Of each pattern. Choosing among them costs nothing, where sending a new texture for each copy's picture would.
_VARIANTS = 32
_SIDE = 32
_SKY = mujoco.mjtTexture.mjTEXTURE_SKYBOX
_SHAPES = [int(getattr(mujoco.mjtGeom, f"mjGEOM_{name}")) for name in ("SPHERE", "BOX", "CYLINDER", "ELLIPSOID")]
# A distractor's half-size, as a share of half the picture's height.
_APPARENT_SIZES = 0.04, 0.12


def add_props(spec: mujoco.MjSpec, varied: Collection[str], extent: float) -> None:
    """Each comes after the model's own of its kind, whose numbers therefore stay."""
    if "texture" in varied:
        _add_palette(spec)
    if "sky_color" in varied:
        sky = next((each for each in spec.textures if each.type == _SKY), None) or spec.add_texture(type=_SKY)
        sky.file, sky.cubefiles, sky.builtin = "", [""] * 6, mujoco.mjtBuiltin.mjBUILTIN_FLAT
        sky.width, sky.height, sky.nchannel = 1, 6, 3
    if "distractors" in varied:
        holder = spec.worldbody.add_body()
        for _ in range(MOST_DISTRACTORS):
            # Compiled large, so that its bounds hold any size that it is given.
            geom = holder.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[extent] * 3, rgba=[0, 0, 0, 0], group=0)
            geom.contype, geom.conaffinity, geom.material = 0, 0, ""


def _add_palette(spec: mujoco.MjSpec) -> None:
    random, (rows, columns) = np.random.default_rng(0), np.mgrid[:_SIDE, :_SIDE] / _SIDE
    for pattern, variant in product(PATTERNS, range(_VARIANTS)):
        first, second = random.random((2, 3))
        share = {
            "flat": 0 * rows,
            "gradient": np.abs(2 * (rows if variant % 2 else columns) - 1),
            "checker": (rows < 0.5) ^ (columns < 0.5),
            "noise": np.kron(random.random((8, 8)), np.ones((_SIDE // 8, _SIDE // 8))),
        }[pattern]
        picture = (255 * (first + (second - first) * share[..., None])).astype(np.uint8)
        repeats = 2 ** random.uniform(0, 3)
        for kind, faces in ((mujoco.mjtTexture.mjTEXTURE_CUBE, 6), (mujoco.mjtTexture.mjTEXTURE_2D, 1)):
            name = f"rlcli {pattern} {variant} {faces}"
            texture = spec.add_texture(name=name, type=kind, width=_SIDE, height=faces * _SIDE, nchannel=3)
            texture.data = faces * picture.tobytes()
            material = spec.add_material(name=name, texuniform=faces == 1, texrepeat=[repeats, repeats], rgba=[1] * 4)
            material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name


def pick_materials(patterns: np.ndarray, on_planes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Their numbers within the palette."""
    return 2 * (patterns * _VARIANTS + random.integers(_VARIANTS, size=len(patterns))) + on_planes


def sky_pixels(model: mujoco.MjModel) -> np.ndarray:
    skies = np.flatnonzero(model.tex_type == _SKY).tolist()
    return texture_pixels(model, skies[0]) if skies else np.zeros((1, 3))


def sky_colour(model: mujoco.MjModel) -> np.ndarray:
    return sky_pixels(model).mean(0) / 255


def paint_sky(model: mujoco.MjModel, colour: np.ndarray) -> None:
    sky_pixels(model)[:] = 255 * colour


class Distractors:
    """Shapes that rest on the scenery, where the camera sees them in the first picture that holds them."""

    def __init__(self, count: int, camera: int, aspect: float, random: np.random.Generator) -> None:
        self.camera, self.aims = camera, random.uniform(-1, 1, (count, 2)) * (aspect, 1)
        self.sizes, turns = random.uniform(*_APPARENT_SIZES, (count, 3)), random.standard_normal((count, 4))
        self.fields = {
            "geom_type": random.choice(_SHAPES, count),
            "geom_rgba": np.column_stack([random.random((count, 3)), np.ones(count)]),
            "geom_quat": turns / np.linalg.norm(turns, axis=1, keepdims=True),
        }

    def __call__(self, model: Any, data: Any) -> None:
        first = model.ngeom - MOST_DISTRACTORS
        model.geom_rgba[first:, 3] = 0
        if "geom_pos" not in self.fields:
            self._place(model, data)
        for name, values in self.fields.items():
            getattr(model, name)[first : first + len(values)] = values

    def _place(self, model: Any, data: Any) -> None:
        mujoco.mj_fwdKinematics(model, data)
        eye, slope = data.cam_xpos[self.camera], np.tan(np.radians(model.cam_fovy[self.camera]) / 2)
        rays = (
            np.column_stack([self.aims * slope, -np.ones(len(self.aims))]) @ data.cam_xmat[self.camera].reshape(3, 3).T
        )
        farthest = np.linalg.norm(data.subtree_com[0] - eye) + model.stat.extent
        # Rays pass through what is clear, and a distractor is not to rest on what moves.
        colours, materials, hit = model.geom_rgba.copy(), model.geom_matid.copy(), np.zeros(1, np.int32)
        moving = model.body_weldid[model.geom_bodyid] > 0
        model.geom_rgba[moving, 3], model.geom_matid[moving] = 0, -1
        depths = np.array([mujoco.mj_ray(model, data, eye, ray, None, True, -1, hit) for ray in rays]).reshape(-1, 1)
        model.geom_rgba[:], model.geom_matid[:] = colours, materials
        depths = np.where(depths > 0, depths, farthest).clip(max=farthest)
        self.fields |= {"geom_pos": eye + rays * depths, "geom_size": self.sizes * depths * slope}
