description: Balance a pole with PPO.
environment: {id: CartPole-v1, n_envs: 8}
steps: 60_000
algorithm:
  name: ppo
  n_steps: 64
  batch_size: 256
  n_epochs: 10
  gamma: 0.98
  gae_lambda: 0.8
  learning_rate: {linear: [2e-3, 0]}
evaluation:
  episodes: 20
  expect: {return: 475}
