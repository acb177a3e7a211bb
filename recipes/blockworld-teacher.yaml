description: The optimal policy of the 128 x 128 gridworld, which teaches the inverse methods.
environment: rlcli/BlockWorld-v0
algorithm: {name: value_iteration, gamma: 0.99}
evaluation:
  episodes: 100
  expect: {return: 112}
