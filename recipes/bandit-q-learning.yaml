description: Find the best of five arms by trying each at random, and less often as time goes on.
environment:
  id: rlcli/Bandit-v0
  kwargs: {chances: [0.2, 0.5, 0.8, 0.6, 0.35]}
steps: 5000
algorithm: q_learning
evaluation:
  episodes: 200
  expect: {return: 0.7, success_rate: 1}
