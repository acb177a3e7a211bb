"""The same physics without the meshes that are only drawn, which are most of a real robot's memory."""

import mujoco
import numpy as np

from rlcli.environments.robots.parts import colliding_geoms


def without_drawn_meshes(spec: mujoco.MjSpec, model: mujoco.MjModel) -> mujoco.MjModel:
    """`model` is the compiled form of `spec`. Each such geom becomes a sphere, so that all keep their numbers."""
    sees_shapes = (model.sensor_type == mujoco.mjtSensor.mjSENS_RANGEFINDER).any()
    if (
        sees_shapes
        or not model.nmesh
        or spec.compiler.inertiafromgeom == mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE
    ):
        return model
    spec, geom_kind = spec.copy(), int(mujoco.mjtObj.mjOBJ_GEOM)
    spec.compile()
    needed = {*colliding_geoms(model), *np.flatnonzero(model.geom_fluid.any(1))}
    needed |= {
        *model.sensor_objid[model.sensor_objtype == geom_kind],
        *model.sensor_refid[model.sensor_reftype == geom_kind],
    }
    for geom in spec.geoms:
        is_weightless = geom.parent.explicitinertial or geom.mass == 0 or (geom.density == 0 and np.isnan(geom.mass))
        if geom.type == mujoco.mjtGeom.mjGEOM_MESH and is_weightless and geom.id not in needed:
            geom.type, geom.meshname, geom.size = mujoco.mjtGeom.mjGEOM_SPHERE, "", [0.001] * 3
    used = {geom.meshname for geom in spec.geoms}
    for mesh in spec.meshes:
        if mesh.name not in used:
            spec.delete(mesh)
    return spec.compile()
