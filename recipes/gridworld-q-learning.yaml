description: Learn the classic 4x3 gridworld without its model, by Q-learning.
environment: {id: rlcli/Gridworld-v0, n_envs: 8}
steps: 100_000
algorithm: q_learning
evaluation:
  episodes: 200
  expect: {return: 0.65, success_rate: 0.9}
