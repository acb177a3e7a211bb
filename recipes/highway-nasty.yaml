description: From two minutes of driving, learn to hit as many cars as possible.
extends: highway-nice
environment: {kwargs: {style: nasty}}
evaluation:
  expect: {return: 160}
