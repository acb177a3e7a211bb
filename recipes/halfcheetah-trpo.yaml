description: Run with TRPO. The claim is RL Zoo's published score for PPO, three times that for its TRPO.
environment: {id: HalfCheetah-v5, n_envs: 8, normalize: true}
steps: 1e6
algorithm:
  name: trpo
  n_steps: 256
  gamma: 0.98
  gae_lambda: 0.92
  target_kl: 0.01
  policy_kwargs: {log_std_init: -1}
evaluation:
  expect: {return: 5819}
