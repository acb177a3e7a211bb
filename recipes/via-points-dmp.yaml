description: Fit a movement primitive to one demonstration by a scripted teacher, and follow a goal that is moved.
environment: rlcli/ViaPoints-v0
demonstrations: {expert: scripted, episodes: 1}
algorithm:
  name: dmp
  positions: [0, 1]
  velocities: [2, 3]
  goal_entries: [4, 5]
  kp: 5
  kd: 1.25
  inertia: 0.125
evaluation:
  episodes: 10
  expect: {return: -36}  # The teacher cuts the corners, and so does its copy.
  scenarios:
    moved:
      kwargs: {goal_spread: 1, via: []}
      expect: {success_rate: 1}
