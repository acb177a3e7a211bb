description: Learn a helicopter's model from a scripted pilot's flights, and fly a nose-in funnel at 5 m/s in wind.
environment: {id: rlcli/Helicopter-v0, kwargs: {course: nose_in}}
# The pilot stirs the sticks, so that the flights show what each does.
demonstrations: {expert: scripted, script: {tremor: 0.15}, episodes: 5}
# The model has no wind, so the plan must hold its place more firmly than the task's reward asks.
reward: {expression: "reward - 4 * sum((next_obs[:3] - next_obs[17:20]) ** 2)"}
algorithm: {name: ilqr, model: learned}
evaluation:
  episodes: 20
  every: 0
  expect: {success_rate: 1, at_most: {distance: 0.3}}
