<!-- An arm of two links that turns on a table, under a camera. -->
<mujoco model="reach">
  <compiler angle="radian"/>
  <option timestep="0.0125" integrator="implicitfast"/>
  <statistic extent="1.4" center="0.25 0 0"/>
  <visual>
    <headlight ambient="0.4 0.4 0.4" diffuse="0.4 0.4 0.4" specular="0 0 0"/>
  </visual>

  <default>
    <geom type="capsule" size="0.018" contype="0" conaffinity="0" rgba="0.2 0.35 0.7 1"/>
    <joint axis="0 0 1" damping="0.5" armature="0.02"/>
    <motor ctrlrange="-2 2"/>
  </default>

  <worldbody>
    <light type="directional" pos="0 0 2" dir="0 0.2 -1" diffuse="0.3 0.3 0.3" specular="0 0 0"/>
    <camera name="above" pos="0.25 0 1" fovy="42"/>
    <geom name="table" type="plane" size="1 1 0.1" rgba="0.75 0.72 0.65 1"/>
    <body name="upper" pos="0 0 0.03">
      <joint name="shoulder"/>
      <geom fromto="0 0 0 0.28 0 0" mass="0.4"/>
      <body name="lower" pos="0.28 0 0">
        <joint name="elbow" range="0.05 2.9"/>
        <geom fromto="0 0 0 0.28 0 0" mass="0.3"/>
        <geom type="sphere" pos="0.28 0 0" size="0.022" mass="0.05" rgba="0.9 0.3 0.1 1"/>
        <site name="tip" pos="0.28 0 0" size="0.002"/>
      </body>
    </body>
  </worldbody>

  <actuator>
    <motor name="shoulder" joint="shoulder"/>
    <motor name="elbow" joint="elbow"/>
  </actuator>

  <keyframe>
    <key name="home" qpos="-1.3 2.6"/>
  </keyframe>
</mujoco>
