description: Hop with a body, a floor and joints that differ in each episode.
extends: hopper-ppo
randomization:
  - {parameter: body_mass, scale: {uniform: [0.6, 1.5]}, critic: true}
  - {parameter: friction, scale: {uniform: [0.6, 1.5]}, critic: true}
  - {parameter: joint_damping, scale: {uniform: [0.6, 1.5]}}
evaluation:
  expect: {return: 1500}
