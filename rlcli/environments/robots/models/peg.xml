<!-- An arm of three links on a table holds a peg 30 mm wide, before a hole that is 34 mm wide and 100 mm deep. -->
<mujoco model="peg">
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast"/>
  <statistic extent="1.4" center="0.3 0 0"/>
  <visual>
    <headlight ambient="0.4 0.4 0.4" diffuse="0.4 0.4 0.4" specular="0 0 0"/>
  </visual>

  <default>
    <geom type="capsule" size="0.02" contype="0" conaffinity="0" rgba="0.2 0.35 0.7 1" friction="0.3"/>
    <joint axis="0 0 1" damping="1" armature="0.03"/>
    <motor ctrlrange="-3 3"/>
    <default class="wall">
      <geom type="box" conaffinity="1" rgba="0.45 0.4 0.35 1" mass="1"/>
    </default>
  </default>

  <worldbody>
    <light type="directional" pos="0 0 2" dir="0 0.2 -1" diffuse="0.3 0.3 0.3" specular="0 0 0"/>
    <camera name="track" pos="0.33 0 1.1" fovy="42"/>
    <geom name="table" type="plane" size="1 1 0.1" rgba="0.75 0.72 0.65 1"/>
    <body name="upper" pos="0 0 0.03">
      <joint name="shoulder"/>
      <geom fromto="0 0 0 0.25 0 0" mass="0.4"/>
      <body name="lower" pos="0.25 0 0">
        <joint name="elbow" range="0.05 2.9"/>
        <geom fromto="0 0 0 0.25 0 0" mass="0.3"/>
        <body name="hand" pos="0.25 0 0">
          <joint name="wrist" damping="0.5"/>
          <geom name="peg" fromto="0 0 0 0.145 0 0" size="0.015" mass="0.2" contype="1" rgba="0.9 0.3 0.1 1"/>
          <site name="tip" pos="0.16 0 0" size="0.002"/>
          <site name="base" pos="0.04 0 0" size="0.002"/>
        </body>
      </body>
    </body>
    <!-- It stays wherever an episode puts it. -->
    <body name="block" pos="0.5 0 0.03">
      <joint name="block" type="slide" axis="0 1 0" damping="1e6" armature="1e6"/>
      <geom class="wall" pos="0.05 0.167 0" size="0.05 0.15 0.03"/>
      <geom class="wall" pos="0.05 -0.167 0" size="0.05 0.15 0.03"/>
      <geom class="wall" pos="0.125 0 0" size="0.025 0.317 0.03"/>
      <site name="bottom" pos="0.1 0 0" size="0.002"/>
    </body>
  </worldbody>

  <actuator>
    <motor name="shoulder" joint="shoulder"/>
    <motor name="elbow" joint="elbow"/>
    <motor name="wrist" joint="wrist" ctrlrange="-1.5 1.5"/>
  </actuator>

  <keyframe>
    <key name="home" qpos="-0.7 2.2 -1.2 0"/>
  </keyframe>
</mujoco>
