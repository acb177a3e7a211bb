description: Guided cost learning with its paper's sampler, the linear-Gaussian controllers.
environment: {id: rlcli/Navigation-v0, conditions: 10}
demonstrations: {expert: navigation-ppo, episodes: 40, deterministic: false}
reward: {name: gcl, updates: 20, learning_rate: 5e-3, batch_size: 10, policies: 15, constant_rate: 0.1}
algorithm: {name: linear_gaussian, iterations: 50, samples: 4, kl_step: 0.1, entropy: 1, components: 5}
evaluation:
  episodes: 10
  every: 0
  expect: {return: -60, success_rate: 0.8}
