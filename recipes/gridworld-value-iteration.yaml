description: Solve the classic 4x3 gridworld by value iteration. Draw the result with `rlcli eval RUN --plot FILE`.
environment:
  id: rlcli/Gridworld-v0
  kwargs:
    map: |
      . . . G
      . # . X
      S . . .
    rewards: {".": -0.04, G: 1, X: -1}
    slip: 0.2
algorithm: {name: value_iteration, gamma: 0.99}
evaluation:
  episodes: 200
  expect: {return: 0.65, success_rate: 0.94}
