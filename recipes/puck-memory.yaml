description: Bring a puck to the middle against a steady force that the policy is not told, and can only infer.
environment:
  model: puck.xml
  control_hz: 10
  max_episode_steps: 40
  n_envs: 32
  normalize: true
  reset: {noise: 0.3}
  observations: [joint_positions, joint_velocities]
  rewards:
    centred: "exp(-400 * norm(qpos) ** 2)"
    near: {weight: -1, expression: "norm(qpos)"}
randomization:
  - {parameter: push, set: {uniform: [[-3.5, -3.5, 0], [3.5, 3.5, 0]]}, critic: true}
algorithm:
  name: recurrent_ppo
  n_steps: 40
  batch_size: 320
  n_epochs: 5
  gamma: 0.9
  learning_rate: {linear: [3e-3, 0]}
  policy_kwargs: {net_arch: [32], lstm_hidden_size: 32, log_std_init: -1}
steps: 200_000
evaluation: {episodes: 50, every: 0, expect: {return: 35}}
