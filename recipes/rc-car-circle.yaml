description: Drive a circle with a rough model, which a few real trials correct.
extends: rc-car-figure-eight
environment: {kwargs: {course: circle}}
evaluation:
  expect: {return: -2}
