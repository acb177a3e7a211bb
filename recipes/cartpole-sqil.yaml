description: Imitate an expert with SQIL, inside DQN.
extends: cartpole-bc
algorithm: sqil
steps: 50_000
evaluation:
  expect: {return: 400}
