"""The sliding friction of a geom's contacts. A contact takes the larger of two geoms', so one alone may do nothing."""

import mujoco
import numpy as np

from rlcli.environments.randomization.parameter import Parameter, Rows
from rlcli.environments.robots.parts import colliding_geoms, geom_names


def _rubbing(model: mujoco.MjModel, geoms: np.ndarray) -> np.ndarray:
    """For each pair of these geoms, whether MuJoCo's filters let them touch, and with friction."""

    def both(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return values[geoms, None], values[geoms]

    bodies = model.body_weldid[model.geom_bodyid]
    (body, other), (priority, other_priority) = both(bodies), both(model.geom_priority)
    touching = (model.geom_contype[geoms, None] & model.geom_conaffinity[geoms]) > 0
    touching = (touching | touching.T) & (body != other)
    if not model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_FILTERPARENT:
        is_child = (model.body_weldid[model.body_parentid[body]] == other) & (other > 0)
        touching &= ~is_child & ~is_child.T
    grips = (model.geom_condim[geoms, None] > 1) & (priority >= other_priority)
    return touching & (grips | grips.T)


def friction(model: mujoco.MjModel) -> Parameter:
    """The elements are the geoms that collide, and then the model's explicit pairs, which only follow."""
    pairs = np.flatnonzero(model.pair_dim > 1)
    paired = np.stack([model.pair_geom1[pairs], model.pair_geom2[pairs]], 1)
    geoms = np.array(sorted(colliding_geoms(model)), int)
    rubbing, in_pair = _rubbing(model, geoms), (paired[:, :, None] == geoms).any(1)
    names, priority = geom_names(model), model.geom_priority[geoms]
    elements = [names[geom] if rubs else () for geom, rubs in zip(geoms, rubbing.any(0) | in_pair.any(0), strict=True)]
    nominal = np.concatenate([model.geom_friction[geoms, 0], model.pair_friction[pairs, 0]])
    across = np.divide(model.pair_friction[pairs, 1], nominal[len(geoms) :].clip(mujoco.mjMINMU))

    def followers(rows: Rows) -> tuple[Rows, np.ndarray]:
        follows = np.concatenate([rubbing[:, rows] & (priority[:, None] >= priority[rows]), in_pair[:, rows]])
        follows[rows] = False
        return (others := np.flatnonzero(follows.any(1))), follows[others]

    def write(values: np.ndarray) -> None:
        model.geom_friction[geoms, 0], sliding = values[: len(geoms), 0], values[len(geoms) :, 0]
        if len(pairs):
            model.pair_friction[pairs, 0], model.pair_friction[pairs, 1] = sliding, sliding * across

    elements += [()] * len(pairs)
    noun = "geom that makes contacts with friction"
    return Parameter(noun, elements, nominal, write, least=0, together=True, followers=followers)
