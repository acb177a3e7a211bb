description: Drive a figure of eight with a rough model, which a few real trials correct.
environment: rlcli/RCCar-v0
algorithm: {name: ilqr, model: corrected, iterations: 10}
evaluation:
  every: 0
  expect: {return: -2}
