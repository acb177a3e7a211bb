description: From two minutes of driving, learn to avoid collisions and to prefer the lanes on the right.
environment: {id: rlcli/Highway-v0, kwargs: {style: nice}}
demonstrations: {expert: scripted, episodes: 1}
reward:
  name: apprenticeship
  features:
    - one_hot(obs % 5, 5)  # the lane, from the left shoulder to the right one
    - (0 < obs % 5 < 4) * one_hot(obs // 5 % 11, 10)  # the car in that lane, from 7 cells ahead to 2 behind
    - 10 * (0 < obs % 5 < 4) * (obs // 5 % 11 == 7)  # a collision, which is rare and must match closely
  method: max_margin
  gamma: 1  # a discount would use only the first seconds of the one demonstration
  rounds: 30
  # No feature sees where in its lane the car is, and without this the planner would weave there.
  bonuses: [{name: expression, expression: -1e-5 * (next_obs // 6655 % 3 != 1)}]
algorithm: {name: value_iteration, gamma: 0.9, tolerance: 0.001}
evaluation:
  episodes: 20
  every: 0
  expect: {return: 1000, at_most: {collisions: 0.0004}}
