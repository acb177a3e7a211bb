description: Find the top of a hill that pays only on arrival, with TRPO and VIME.
environment: {id: rlcli/SparseMountainCar-v0, n_envs: 10, normalize: true}
reward: {bonuses: [vime]}
steps: 100_000
algorithm: {name: trpo, n_steps: 500, kl: paper, gamma: 0.995, policy_kwargs: {net_arch: [32]}}
evaluation:
  episodes: 20
  expect: {success_rate: 0.8}
