description: Hop with a body, a floor and joints that differ in each episode. It makes no claim, since some seeds stand or dive.
extends: hopper-ppo
randomization:
  - {parameter: body_mass, scale: {uniform: [0.6, 1.5]}, critic: true}
  - {parameter: friction, scale: {uniform: [0.6, 1.5]}, critic: true}
  - {parameter: joint_damping, scale: {uniform: [0.6, 1.5]}}
