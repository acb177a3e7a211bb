description: Follow velocity commands with a quadruped, under randomization and pushes.
environment:
  model: quadruped.xml
  control_hz: 50
  max_episode_steps: 1000
  n_envs: 64
  normalize: true
  reset: {keyframe: home, noise: 0.1}
  actions: {type: position, kp: 25, kd: 0.6, scale: 0.6}
  commands:
    velocity: {uniform: [[-1, -0.5], [1, 0.5]], every: 5}   # forwards and leftwards, in m/s
    turn: {uniform: [-1, 1], every: 5}                      # in rad/s
  observations:
    - joint_positions
    - joint_velocities
    - {gravity: trunk}
    - {body_velocity: trunk}
    - {body_angular_velocity: trunk}
    - last_action
    - {command: velocity}
    - {command: turn}
  rewards:
    tracking: {weight: 2, expression: "exp(-4 * norm(body_velocity('trunk')[:2] - velocity) ** 2)"}
    turning: "exp(-2 * (body_angular_velocity('trunk')[2] - turn) ** 2)"
    strides:   # pays each landing for the time that the foot was in the air
      weight: 20
      expression: >
        sum(contact('front_left_foot', 'front_right_foot', 'rear_left_foot', 'rear_right_foot')
        * (air_time('front_left_foot', 'front_right_foot', 'rear_left_foot', 'rear_right_foot') > 0)
        * (min(air_time('front_left_foot', 'front_right_foot', 'rear_left_foot', 'rear_right_foot'), 0.25) - 0.1))
    trot:      # diagonal feet move as one
      weight: -0.15
      expression: "sum(abs(contact('front_left_foot', 'front_right_foot') - contact('rear_right_foot', 'rear_left_foot')))"
    height: {weight: -60, expression: "(body_position('trunk')[2] - 0.28) ** 2"}
    bounce: {weight: -1, expression: "body_velocity('trunk')[2] ** 2"}
    tilt: {weight: -5, expression: "norm(gravity('trunk')[:2]) ** 2"}
    posture: {weight: -0.1, expression: "sum((joint_positions - default_positions) ** 2)"}
    effort: {weight: -2e-4, expression: "sum(torque ** 2)"}
    jerk: {weight: -0.02, expression: "sum((action - last_action) ** 2)"}
    speed_error: {weight: 0, expression: "norm(body_velocity('trunk')[:2] - velocity)"}
    turn_error: {weight: 0, expression: "abs(body_angular_velocity('trunk')[2] - turn)"}
  terminate: "body_position('trunk')[2] < 0.15 or gravity('trunk')[2] > -0.5"
randomization:
  - {parameter: body_mass, scale: {uniform: [0.8, 1.2]}}
  - {parameter: body_mass, names: [trunk], add: {uniform: [0, 2]}}
  - {parameter: body_com, names: [trunk], add: {uniform: [-0.02, 0.02]}}
  - {parameter: friction, names: [floor], set: {uniform: [0.5, 1.25]}}
  - {parameter: actuator_kp, scale: {uniform: [0.85, 1.15]}}
  - {parameter: action_delay, set: {choice: [0, 1]}}
  - {parameter: observation_noise, names: [joint_positions, gravity], set: 0.01}
  - {parameter: observation_noise, names: [body_velocity, body_angular_velocity], set: 0.05}
  - {parameter: observation_noise, names: [joint_velocities], set: 0.5}
  - {parameter: push, names: [trunk], set: {uniform: [[-60, -60, 0], [60, 60, 0]]}, every: 4, duration: 0.1}
algorithm:
  name: ppo
  n_steps: 32
  batch_size: 512
  n_epochs: 4
  gamma: 0.97
  learning_rate: {linear: [1e-3, 0]}
  policy_kwargs: {net_arch: [128, 128], activation_fn: elu, log_std_init: -1}
steps: 2e6
evaluation:
  every: 0
  expect: {at_most: {speed_error: 0.2}}
