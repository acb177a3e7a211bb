"""Builds tasks as a recipe would, and small models to build them on."""

from pathlib import Path

import numpy as np

from rlcli.environments.building import build_task
from rlcli.runs.gate import check_recipe
from support.commands import recipe, refusal

ARM = """
<mujoco>
  <option timestep="0.005"/>
  <worldbody>
    <light name="lamp" pos="0 0 2"/>
    <camera name="side" pos="0 -1.5 0.5" xyaxes="1 0 0 0 0 1"/>
    <geom name="floor" type="plane" size="2 2 0.1"/>
    <body name="upper" pos="0 0 0.6">
      <joint name="Shoulder" axis="0 1 0" range="-90 90" damping="0.2"/>
      <geom name="upper" type="capsule" fromto="0 0 0 0.3 0 0" size="0.03" rgba="1 0 0 1"/>
      <body name="lower" pos="0.3 0 0">
        <joint name="elbow" axis="0 1 0" damping="0.2"/>
        <geom name="lower" type="capsule" fromto="0 0 0 0.25 0 0" size="0.03" rgba="0 0 1 1"/>
        <site name="tip" pos="0.25 0 0"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor name="first" joint="Shoulder" gear="4" ctrlrange="-2 2"/>
    <motor name="second" joint="elbow" gear="-3" ctrlrange="-1 1"/>
  </actuator>
  <keyframe><key name="bent" qpos="0.2 -0.4"/></keyframe>
</mujoco>"""


def declared(xml=ARM, file="robot.xml", **keys):
    Path(file).write_text(xml)
    usual = {"observations": ["qpos", "qvel"], "rewards": {"low": "-sum(qpos ** 2)"}, "max_episode_steps": 20}
    return {key: value for key, value in ({"model": file} | usual | keys).items() if value is not None}


def built(environment, *entries, **options):
    pipeline = check_recipe(recipe(environment=environment, randomization=list(entries)), trust_code=True)
    stage = pipeline.stages[0].settings
    return build_task(stage.environment, pipeline.imports, stage.randomization, **options)


def refused(environment, *entries, **keys):
    return refusal("check", recipe(environment=environment, randomization=list(entries), **keys), "--trust-code")


def rollout(task, seed=0, steps=20, key="obs"):
    """The observations under fixed random actions, whether or not the episode ends."""
    task.env.action_space.seed(1)
    seen = [task.reset(seed)[key]]
    task.env.action_space.seed(1)
    return np.array(seen + [task.step(np.asarray(task.env.action_space.sample()))[0][key] for _ in range(steps)])
