description: Hop forward with PPO. The claim is RL Zoo's published score.
environment: {id: Hopper-v5, n_envs: 8, normalize: true}
steps: 600_000
algorithm:
  name: ppo
  n_steps: 256
  batch_size: 256
  gamma: 0.995
  gae_lambda: 0.97
  learning_rate: {linear: [1e-3, 0]}
  policy_kwargs: {log_std_init: -0.75}
evaluation:
  episodes: 20
  expect: {return: 2410}
