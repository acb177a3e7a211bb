description: Learn a funnel from five flights of a scripted pilot with a poor sense of time, and fly it.
environment: {id: rlcli/Helicopter-v0, kwargs: {course: nose_in}}
demonstrations: {expert: scripted, script: {tremor: 0.08, warp: 0.2}, episodes: 5}
algorithm: trajectory_learning
evaluation:
  episodes: 20
  # The task measures from where the target is now, so this includes whatever lead or lag the five flights share.
  expect: {success_rate: 1, at_most: {distance: 2}}
