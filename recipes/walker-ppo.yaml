description: Walk with PPO. The claim is RL Zoo's published score.
environment: {id: Walker2d-v5, n_envs: 8, normalize: true}
steps: 1_200_000
algorithm:
  name: ppo
  n_steps: 512
  batch_size: 256
  gamma: 0.995  # with 0.99, some seeds learn to lunge and fall
  learning_rate: {linear: [6e-4, 0]}
  policy_kwargs: {log_std_init: -1}
evaluation:
  episodes: 20
  expect: {return: 3479}
