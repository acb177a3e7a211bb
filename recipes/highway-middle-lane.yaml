description: From two minutes of driving, learn to keep to the middle lane whatever comes.
extends: highway-nice
environment: {kwargs: {style: middle_lane}}
evaluation:
  expect: {return: 1140}
