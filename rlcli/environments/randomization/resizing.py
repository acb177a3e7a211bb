"""Gives geoms new sizes. Masses, inertias and collision bounds follow from those, so MuJoCo compiles them anew."""

from functools import cached_property
from typing import Any

import mujoco
import numpy as np

from rlcli.errors import SettingError
from rlcli.video.scene import spec_of

_FOLLOWING = ("geom_size", "geom_rbound", "geom_aabb", "body_mass", "body_inertia", "body_ipos", "body_iquat")
# A spec grows a little each time that it is compiled.
_MOST_COMPILES = 1000
_BOXES = ("bvh_aabb", "bvh_child", "bvh_nodeid", "bvh_depth")


class Resizer:
    def __init__(self, simulation: Any) -> None:
        self.simulation, self.model = simulation, simulation.model
        self.numbers, self.compiles = set[int](), 0

    @cached_property
    def _original(self) -> mujoco.MjSpec:
        spec = spec_of(self.simulation)
        if spec is None:
            raise SettingError("parameter", "geom_size needs the task's MJCF file, which it does not keep.")
        # Textures take most of the time of compiling.
        for material in spec.materials:
            material.textures = [""] * len(material.textures)
        for light in spec.lights:
            light.texture = ""
        for texture in spec.textures:
            spec.delete(texture)
        return spec

    def take(self, geoms: np.ndarray) -> None:
        self.numbers |= set(geoms.tolist())
        self._renew()

    def _renew(self) -> None:
        self.spec = self._original.copy()
        self.spec.compile()
        self.geoms = {geom.id: geom for geom in self.spec.geoms if geom.id in self.numbers}
        for geom in self.geoms.values():
            if not np.isnan(geom.fromto[0]):
                # Its ends would override its length, so it is placed by its middle.
                start, end = geom.fromto[:3].copy(), geom.fromto[3:].copy()
                geom.pos, geom.fromto[0] = (start + end) / 2, np.nan
                mujoco.mju_quatZ2Vec(geom.quat, start - end)
                geom.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT

    def compiled(self, sizes: np.ndarray) -> mujoco.MjModel:
        self.compiles += 1
        if self.compiles % _MOST_COMPILES == 0:
            self._renew()
        for number, geom in self.geoms.items():
            geom.size = sizes[number]
        return self.spec.compile()

    def resize(self, sizes: np.ndarray) -> None:
        model, compiled = self.model, self.compiled(sizes)
        for name in _FOLLOWING:
            getattr(model, name)[:] = getattr(compiled, name)
        # Those of meshes are the same, and far more.
        first = model.body_bvhadr[model.body_bvhnum > 0].min(initial=model.nbvhstatic)
        boxes = slice(first, first + model.body_bvhnum.sum())
        for name in _BOXES:
            getattr(model, name)[boxes] = getattr(compiled, name)[boxes]
