<!-- A red puck on a table, which two motors push about under a camera. -->
<mujoco model="puck">
  <option timestep="0.02" integrator="implicitfast"/>
  <statistic extent="1.5" center="0 0 0"/>
  <visual>
    <headlight ambient="0.3 0.3 0.3" diffuse="0.3 0.3 0.3" specular="0 0 0"/>
  </visual>

  <default>
    <geom contype="0" conaffinity="0"/>
    <joint type="slide" range="-0.5 0.5" damping="5"/>
    <motor ctrlrange="-5 5"/>
  </default>

  <worldbody>
    <light name="lamp" type="directional" pos="0 0 2" dir="0 0.2 -1" diffuse="0.5 0.5 0.5" specular="0 0 0"/>
    <camera name="above" pos="0 -0.5 1.6" xyaxes="1 0 0 0 1.6 0.5" fovy="45"/>
    <geom name="table" type="plane" size="2 2 0.1" rgba="0.75 0.75 0.7 1"/>
    <body name="puck" pos="0 0 0.04">
      <joint name="x" axis="1 0 0"/>
      <joint name="y" axis="0 1 0"/>
      <geom name="puck" type="cylinder" size="0.18 0.04" mass="0.5" rgba="0.9 0.05 0.05 1"/>
    </body>
  </worldbody>

  <actuator>
    <motor name="x" joint="x"/>
    <motor name="y" joint="y"/>
  </actuator>
</mujoco>
