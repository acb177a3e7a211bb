<!-- A 12 kg quadruped with three motors in each leg. x points forwards, and y to the left. -->
<mujoco model="quadruped">
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast"/>
  <statistic extent="0.8" center="0 0 0.2"/>
  <visual>
    <headlight ambient="0.35 0.35 0.35" diffuse="0.4 0.4 0.4"/>
    <map zfar="60"/>
  </visual>

  <default>
    <!-- The robot touches the floor, and not itself. -->
    <geom contype="1" conaffinity="0" rgba="0.25 0.27 0.3 1"/>
    <joint axis="0 1 0" damping="0.1" armature="0.01"/>
    <motor ctrlrange="-25 25"/>
    <default class="hip">
      <joint axis="1 0 0" range="-0.8 0.8"/>
      <geom type="cylinder" size="0.045 0.025" zaxis="0 1 0" mass="0.6" contype="0"/>
    </default>
    <default class="thigh">
      <joint range="-1 2.6"/>
      <geom type="capsule" size="0.022" fromto="0 0 0 0 0 -0.2" mass="0.8" contype="0" rgba="0.9 0.55 0.15 1"/>
    </default>
    <default class="shin">
      <joint range="-2.6 -0.6"/>
      <geom type="capsule" size="0.013" fromto="0 0 0 0 0 -0.15" mass="0.15"/>
    </default>
    <default class="foot">
      <geom type="sphere" size="0.022" pos="0 0 -0.2" mass="0.05" rgba="0.08 0.08 0.08 1"/>
    </default>
  </default>

  <asset>
    <texture type="skybox" builtin="gradient" rgb1="0.45 0.6 0.8" rgb2="0.9 0.93 0.96" width="32" height="192"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1="0.72 0.74 0.72" rgb2="0.58 0.61 0.6" width="64" height="64"/>
    <material name="tiles" texture="tiles" texuniform="true" texrepeat="2 2"/>
  </asset>

  <worldbody>
    <light name="sun" type="directional" pos="0 0 3" dir="0.3 0.3 -1" diffuse="0.55 0.55 0.55"/>
    <geom name="floor" type="plane" size="0 0 0.05" material="tiles" rgba="1 1 1 1" contype="0" conaffinity="1"/>
    <body name="trunk" pos="0 0 0.43">
      <freejoint name="root"/>
      <camera name="track" mode="trackcom" pos="0.45 -1.2 0.3" xyaxes="0.936 0.351 0 -0.09 0.24 0.967"/>
      <geom name="trunk" type="box" size="0.2 0.07 0.05" mass="5.3" rgba="0.9 0.55 0.15 1"/>
      <geom name="head" type="box" size="0.03 0.05 0.035" pos="0.23 0 0.015" mass="0.3" contype="0"/>
      <body name="front_left_hip" pos="0.18 0.075 0">
        <joint name="front_left_hip" class="hip"/>
        <geom class="hip" pos="0 0.02 0"/>
        <body name="front_left_thigh" pos="0 0.06 0">
          <joint name="front_left_thigh" class="thigh"/>
          <geom class="thigh"/>
          <body name="front_left_shin" pos="0 0 -0.2">
            <joint name="front_left_knee" class="shin"/>
            <geom name="front_left_shin" class="shin"/>
            <geom class="shin" fromto="0 0 -0.15 0 0 -0.2" size="0.011" mass="0" contype="0"/>
            <geom name="front_left_foot" class="foot"/>
          </body>
        </body>
      </body>
      <body name="front_right_hip" pos="0.18 -0.075 0">
        <joint name="front_right_hip" class="hip"/>
        <geom class="hip" pos="0 -0.02 0"/>
        <body name="front_right_thigh" pos="0 -0.06 0">
          <joint name="front_right_thigh" class="thigh"/>
          <geom class="thigh"/>
          <body name="front_right_shin" pos="0 0 -0.2">
            <joint name="front_right_knee" class="shin"/>
            <geom name="front_right_shin" class="shin"/>
            <geom class="shin" fromto="0 0 -0.15 0 0 -0.2" size="0.011" mass="0" contype="0"/>
            <geom name="front_right_foot" class="foot"/>
          </body>
        </body>
      </body>
      <body name="rear_left_hip" pos="-0.18 0.075 0">
        <joint name="rear_left_hip" class="hip"/>
        <geom class="hip" pos="0 0.02 0"/>
        <body name="rear_left_thigh" pos="0 0.06 0">
          <joint name="rear_left_thigh" class="thigh"/>
          <geom class="thigh"/>
          <body name="rear_left_shin" pos="0 0 -0.2">
            <joint name="rear_left_knee" class="shin"/>
            <geom name="rear_left_shin" class="shin"/>
            <geom class="shin" fromto="0 0 -0.15 0 0 -0.2" size="0.011" mass="0" contype="0"/>
            <geom name="rear_left_foot" class="foot"/>
          </body>
        </body>
      </body>
      <body name="rear_right_hip" pos="-0.18 -0.075 0">
        <joint name="rear_right_hip" class="hip"/>
        <geom class="hip" pos="0 -0.02 0"/>
        <body name="rear_right_thigh" pos="0 -0.06 0">
          <joint name="rear_right_thigh" class="thigh"/>
          <geom class="thigh"/>
          <body name="rear_right_shin" pos="0 0 -0.2">
            <joint name="rear_right_knee" class="shin"/>
            <geom name="rear_right_shin" class="shin"/>
            <geom class="shin" fromto="0 0 -0.15 0 0 -0.2" size="0.011" mass="0" contype="0"/>
            <geom name="rear_right_foot" class="foot"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <motor name="front_left_hip" joint="front_left_hip"/>
    <motor name="front_left_thigh" joint="front_left_thigh"/>
    <motor name="front_left_knee" joint="front_left_knee"/>
    <motor name="front_right_hip" joint="front_right_hip"/>
    <motor name="front_right_thigh" joint="front_right_thigh"/>
    <motor name="front_right_knee" joint="front_right_knee"/>
    <motor name="rear_left_hip" joint="rear_left_hip"/>
    <motor name="rear_left_thigh" joint="rear_left_thigh"/>
    <motor name="rear_left_knee" joint="rear_left_knee"/>
    <motor name="rear_right_hip" joint="rear_right_hip"/>
    <motor name="rear_right_thigh" joint="rear_right_thigh"/>
    <motor name="rear_right_knee" joint="rear_right_knee"/>
  </actuator>

  <keyframe>
    <key name="home" qpos="0 0 0.31  1 0 0 0  0 0.8 -1.6  0 0.8 -1.6  0 0.8 -1.6  0 0.8 -1.6"/>
  </keyframe>
</mujoco>
