description: Cross the field of pits on a model that is fitted to a teacher's episodes and to a few trials.
extends: gridworld-policy-iteration
demonstrations: {expert: gridworld-policy-iteration, episodes: 60}
algorithm: {name: value_iteration, model: learned, iterations: 30, trials: 5}
evaluation:
  expect: {return: 0.65, success_rate: 0.88}
