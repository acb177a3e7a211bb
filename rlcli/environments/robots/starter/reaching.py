"""A task of bringing a robot's tip to a point."""

import mujoco
import numpy as np

from rlcli.environments.robots.drive import usual_scales
from rlcli.environments.robots.parts import joints_of_actuators
from rlcli.environments.robots.starter.text import name_of, quoted, rounded, term


def _tip(model: mujoco.MjModel, data: mujoco.MjData, root: int) -> tuple[str, np.ndarray]:
    """A site or else a geom on the link that the most joints move: how to read it, and its place in `data`."""
    joints = np.zeros(model.nbody, int)
    for body in range(1, model.nbody):
        joints[body] = joints[model.body_parentid[body]] + model.body_jntnum[body] * (model.body_rootid[body] == root)
    last = int(joints.argmax())
    # Fingers may lie beyond the hand that has the site.
    for links in ([last], [model.body_weldid[model.body_parentid[last]]]):
        for site in np.flatnonzero(np.isin(model.body_weldid[model.site_bodyid], links))[::-1]:
            if model.site(site).name and joints[model.site_bodyid[site]]:
                return f"site_position({model.site(site).name!r})", data.site_xpos[site]
    for geom in np.flatnonzero(model.body_weldid[model.geom_bodyid] == last)[::-1]:
        if model.geom(geom).name:
            return f"geom_position({model.geom(geom).name!r})", data.geom_xpos[geom]
    return f"body_position({name_of(model, last)!r})", data.xpos[last]


def reaching(model: mujoco.MjModel, data: mujoco.MjData, root: int) -> list[str]:
    (tip, place), joints = _tip(model, data, root), joints_of_actuators(model)
    positions, scales = model.jnt_qposadr[joints[joints >= 0]], usual_scales(model)[joints >= 0]
    random, home, reached = np.random.default_rng(0), data.qpos.copy(), []
    for _ in range(200):
        data.qpos[positions] = home[positions] + scales * random.uniform(-1, 1, len(positions))
        mujoco.mj_kinematics(model, data)
        reached.append(place.copy())
    box = np.quantile(reached, [0.25, 0.75], axis=0)
    size, distance = max(float(np.linalg.norm(box[1] - box[0])), 0.01), f"norm({tip} - target)"
    lines = ["  max_episode_steps: 100", "  commands:"]
    lines += [f"    target: {{uniform: {(box.round(3) + 0).tolist()}, marker: true}}   # a box that the tip can reach"]
    lines += [
        "  observations:",
        "    - joint_positions",
        "    - joint_velocities",
        f"    - {quoted(f'{tip} - target')}",
    ]
    lines += ["    - last_action", "    - {command: target}", "  rewards:"]
    lines += [term("closeness", 1, f"exp(-{distance} / {rounded(size / 5)})"), term("distance", -1 / size, distance)]
    lines += [term("jerk", -0.01, "sum((action - last_action) ** 2)")]
    return [*lines, f"  success: {quoted(f'{distance} < {rounded(size / 10)}')}"]
