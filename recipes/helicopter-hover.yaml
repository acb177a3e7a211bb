description: Hover in wind, by LQR on a learned model.
extends: helicopter-funnel
environment: {kwargs: {course: hover}}
algorithm: {name: lqr, model: learned}
evaluation:
  expect: {success_rate: 1, at_most: {distance: 0.22}}
