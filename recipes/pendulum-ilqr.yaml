description: Swing up from any start by replanning on the known model, with no trials.
environment: Pendulum-v1
algorithm: {name: ilqr, receding: 40}
evaluation:
  episodes: 20
  expect: {return: -230}
