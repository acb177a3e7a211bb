description: Bring a puck to the middle of a table from a camera's pictures, however they look.
environment:
  model: puck.xml
  control_hz: 10
  max_episode_steps: 20
  n_envs: 8
  frame_stack: 2
  normalize: {observations: false}
  reset: {noise: 0.5}
  observe: {pixels: {camera: above, size: 44}}
  rewards:
    centred: "exp(-25 * norm(qpos) ** 2)"
randomization:
  - {parameter: texture, set: {choice: [flat, gradient, checker]}}
  - {parameter: light_color, scale: {uniform: [[0.5, 0.5, 0.5], [1.5, 1.5, 1.5]]}}
  - {parameter: light_direction, add: {uniform: [-0.5, 0.5]}}
  - {parameter: camera_position, add: {uniform: [[-0.03, -0.03, -0.15], [0.03, 0.03, 0.15]]}}
  - {parameter: camera_fov, scale: {uniform: [0.95, 1.05]}}
  - {parameter: distractors, set: {uniform: [0, 6]}}
algorithm:
  name: ppo
  n_steps: 80
  batch_size: 128
  n_epochs: 4
  gamma: 0.7
  learning_rate: {linear: [5e-4, 0]}
  policy_kwargs: {features_extractor_kwargs: {features_dim: 64}, log_std_init: -0.7}
steps: 300_000
evaluation: {episodes: 50, every: 0, expect: {return: 12}}
