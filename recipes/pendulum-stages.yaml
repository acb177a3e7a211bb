description: Clone, learn a reward with AIRL, and go on under stronger gravity with that reward frozen.
extends: pendulum-airl
stages:
  - {name: clone, algorithm: {name: bc, n_epochs: 5}}
  - {name: infer, steps: 150_000}
  - {name: adapt, steps: 50_000, reward: {name: saved, from: infer}, environment: {kwargs: {g: 11}}}
evaluation:
  expect: {return: -300}
