description: Balance a pole with TRPO as its papers give it, with the trust-region value fit.
environment: {id: CartPole-v1, n_envs: 8}
steps: 150_000
algorithm:
  name: trpo
  n_steps: 256
  gamma: 0.98
  gae_lambda: 0.96
  kl: paper
  cg_max_steps: 10
  cg_damping: 1e-3
  value_fit: trust_region
evaluation:
  episodes: 20
  expect: {return: 475}
