description: Move a Fetch arm's gripper to a goal, with TQC and hindsight replay. Needs the robotics extra.
environment:
  id: FetchReach-v4
  normalize: {observations: true, rewards: false}
steps: 15_000
algorithm:
  name: tqc
  her: true
  buffer_size: 100_000
  learning_starts: 1000
  learning_rate: 1e-3
  gamma: 0.95
  policy_kwargs: {net_arch: [64, 64], n_critics: 1}
evaluation:
  episodes: 50
  expect: {success_rate: 0.95}
