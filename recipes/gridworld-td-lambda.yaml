description: Learn the classic 4x3 gridworld without its model, by SARSA(λ).
environment: {id: rlcli/Gridworld-v0, n_envs: 8}
steps: 100_000
algorithm: td_lambda
evaluation:
  episodes: 200
  expect: {return: 0.65, success_rate: 0.9}
