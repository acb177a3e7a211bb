description: Recover a reward over the 64 blocks of the 128 x 128 gridworld by maximum causal entropy IRL, and plan on it.
extends: gridworld-apprenticeship
reward:
  name: max_entropy
  features: ["one_hot(obs // 2048 * 8 + obs % 128 // 16, 64)"]
  iterations: 10
evaluation:
  expect: {return: 108}
