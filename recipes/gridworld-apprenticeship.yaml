description: Match a teacher's visits to the 64 blocks of the 128 x 128 gridworld, without seeing its reward.
environment: rlcli/BlockWorld-v0
demonstrations: {expert: blockworld-teacher, episodes: 100}
reward:
  name: apprenticeship
  features: ["one_hot(obs // 2048 * 8 + obs % 128 // 16, 64)"]  # obs is row * 128 + column
  rounds: 30
algorithm: {name: value_iteration, gamma: 0.99, tolerance: 0.1}
evaluation:
  episodes: 100
  every: 0
  expect: {return: 108}
