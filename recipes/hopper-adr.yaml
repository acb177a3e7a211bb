description: Hop in ranges that start from nothing, and widen as the policy masters them.
extends: hopper-ppo
randomization:
  - {parameter: body_mass, scale: {uniform: [0.4, 2]}, adr: &adr {widen_at: 700, narrow_at: 300, episodes: 3}, critic: true}
  - {parameter: friction, scale: {uniform: [0.4, 2]}, adr: *adr, critic: true}
  - {parameter: joint_damping, scale: {uniform: [0.4, 2]}, adr: *adr}
