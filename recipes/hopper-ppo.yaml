description: Hop forward with PPO. The claim is RL Zoo's published score.
environment: {id: Hopper-v5, n_envs: 8, normalize: true}
steps: 1e6
algorithm:
  name: ppo
  n_steps: 512
  batch_size: 256
  gamma: 0.995
  gae_lambda: 0.97
  learning_rate: {linear: [6e-4, 0]}
  policy_kwargs: {log_std_init: -0.5}
evaluation:
  episodes: 20
  expect: {return: 2410}
