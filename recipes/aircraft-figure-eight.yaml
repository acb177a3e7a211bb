description: Fly a figure of eight in wind with a rough model, which a few real trials correct.
extends: rc-car-figure-eight
environment: rlcli/Aircraft-v0
# The real controls lag, so firm feedback would oscillate. The corrections make it unnecessary.
reward: {expression: "reward - 5000 * sum((action - obs[7:10]) ** 2)"}
evaluation:
  expect: {return: -1000}
