description: Balance a pole with TRPO as its papers give it, with the trust-region value fit.
environment: {id: CartPole-v1, n_envs: 8}
steps: 200_000
algorithm:
  name: trpo
  n_steps: 512
  gamma: 0.98
  gae_lambda: 0.96
  kl: paper
  cg_max_steps: 10
  value_fit: trust_region
evaluation:
  episodes: 20
  expect: {return: 475}
