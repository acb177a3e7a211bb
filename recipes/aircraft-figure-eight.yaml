description: Fly a figure of eight in wind with a rough model, which a few real trials correct.
extends: rc-car-figure-eight
environment: rlcli/Aircraft-v0
evaluation:
  expect: {return: -200}
