description: Balance a pole whose velocities are hidden, with a recurrent policy.
environment: {id: rlcli/CartPoleNoVelocity-v0, n_envs: 32, normalize: true}
steps: 200_000
algorithm:
  name: recurrent_ppo
  n_steps: 32
  batch_size: 512  # small batches unsettle a policy that already balances
  n_epochs: 10
  gamma: 0.98
  gae_lambda: 0.8
  learning_rate: {linear: [1e-3, 0]}
  clip_range: {linear: [0.2, 0]}  # or the policy can drift away once every episode is perfect
  policy_kwargs: {net_arch: [64], lstm_hidden_size: 64, activation_fn: relu, ortho_init: false}
evaluation:
  episodes: 20
  expect: {return: 475}
