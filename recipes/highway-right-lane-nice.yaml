description: From two minutes of driving, learn to keep to the right lane, and to dodge onto the shoulder.
extends: highway-nice
environment: {kwargs: {style: right_lane_nice}}
evaluation:
  expect: {return: 1000, at_most: {collisions: 0.0004, middle_lane: 0.05}}
