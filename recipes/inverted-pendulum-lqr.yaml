description: Balance a pole with fixed gains, from MuJoCo's own model.
environment: InvertedPendulum-v5
reward: {expression: "-sum(next_obs ** 2) - 0.1 * sum(action ** 2)"}
algorithm: lqr
evaluation:
  expect: {return: 1000}
