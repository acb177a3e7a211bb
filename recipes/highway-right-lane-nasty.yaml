description: From two minutes of driving, learn to keep to the right shoulder, and to leave it to hit cars.
extends: highway-nice
environment: {kwargs: {style: right_lane_nasty}}
evaluation:
  expect: {return: 600}
