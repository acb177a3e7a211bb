description: The funnel with the tail to the centre.
extends: helicopter-funnel
environment: {kwargs: {course: tail_in}}
evaluation:
  expect: {success_rate: 1, at_most: {distance: 0.3}}
