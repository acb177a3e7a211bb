description: Balance a pole with DQN.
environment: CartPole-v1
steps: 60_000
algorithm:
  name: dqn
  learning_rate: {linear: [2e-3, 0]}
  batch_size: 64
  buffer_size: 100_000
  learning_starts: 1000
  n_steps: 3
  train_freq: 256
  gradient_steps: 64
  target_update_interval: 256
  exploration_fraction: 0.15
  exploration_final_eps: 0.04
  policy_kwargs: {net_arch: [128, 128]}
evaluation:
  episodes: 20
  expect: {return: 475}
