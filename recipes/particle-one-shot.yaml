description: Reach whichever of five landmarks one demonstration reached, in another layout.
environment: rlcli/Particle-v0
demonstrations: {expert: scripted, episodes: 1000}
algorithm:
  name: one_shot
  objects: {first: 4, count: 5, size: 2}
evaluation:
  episodes: 200
  every: 0
  expect: {success_rate: 0.9}
