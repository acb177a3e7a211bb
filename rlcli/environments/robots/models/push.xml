<!-- A flat pusher that two motors slide over a table, and a block that friction holds, under a camera. -->
<mujoco model="push">
  <compiler angle="radian"/>
  <option timestep="0.01" integrator="implicitfast"/>
  <statistic extent="1" center="0 0 0"/>
  <visual>
    <headlight ambient="0.4 0.4 0.4" diffuse="0.4 0.4 0.4" specular="0 0 0"/>
  </visual>

  <default>
    <geom type="box" friction="0.8"/>
    <joint type="slide" range="-0.3 0.3"/>
    <motor ctrlrange="-6 6"/>
  </default>

  <worldbody>
    <light type="directional" pos="0 0 2" dir="0 0.2 -1" diffuse="0.3 0.3 0.3" specular="0 0 0"/>
    <camera name="above" pos="0 0 1" fovy="40"/>
    <geom name="table" type="plane" size="1 1 0.1" contype="0" conaffinity="0" rgba="0.55 0.53 0.5 1"/>
    <body name="pusher" pos="0 0 0.03">
      <joint name="pusher_x" axis="1 0 0" damping="15"/>
      <joint name="pusher_y" axis="0 1 0" damping="15"/>
      <geom name="pusher" size="0.015 0.07 0.025" mass="0.5" rgba="0.05 0.1 0.4 1"/>
    </body>
    <body name="block" pos="0 0 0.03">
      <joint name="block_x" axis="1 0 0" damping="2" frictionloss="0.3"/>
      <joint name="block_y" axis="0 1 0" damping="2" frictionloss="0.3"/>
      <geom name="block" size="0.04 0.04 0.025" mass="0.1" rgba="1 0.95 0.3 1"/>
    </body>
  </worldbody>

  <actuator>
    <motor name="pusher_x" joint="pusher_x"/>
    <motor name="pusher_y" joint="pusher_y"/>
  </actuator>

  <keyframe>
    <key name="home" qpos="-0.22 0 -0.1 0"/>
  </keyframe>
</mujoco>
