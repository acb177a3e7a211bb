description: Cross the field of pits with no teacher and no model, by exploring until every state is known.
extends: gridworld-policy-iteration
steps: 30_000
algorithm: {name: e3, known_after: 3}
evaluation:
  expect: {return: 0.7, success_rate: 0.9}
