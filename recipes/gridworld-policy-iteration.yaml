description: Solve the classic 4x3 gridworld by policy iteration.
environment: rlcli/Gridworld-v0
algorithm: policy_iteration
evaluation:
  episodes: 200
  expect: {return: 0.65, success_rate: 0.94}
