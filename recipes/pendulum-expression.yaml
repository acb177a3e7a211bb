description: Swing up for a reward that is written in the recipe, the height of the tip.
extends: pendulum-preferences
reward: {name: expression, expression: "obs[0] - 0.01 * obs[2] ** 2"}
steps: 200_000
evaluation:
  expect: {return: -250}
