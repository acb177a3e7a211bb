description: Improve a fitted movement primitive by search, until it passes the via points that its teacher misses.
extends: via-points-dmp
environment: {n_envs: 20}
algorithm: {iterations: 30}
evaluation:
  every: 0  # Each episode in training is then one of the search's 600 trials.
  expect: {return: -6, success_rate: 1}
  scenarios:
    moved: {expect: {success_rate: 1}}
