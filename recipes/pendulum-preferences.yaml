description: Learn a reward from a scripted teacher's 1,000 comparisons.
extends: pendulum-airl
demonstrations: null
reward: preferences
evaluation:
  expect: {return: -250}
