description: The nose-in funnel, planned two seconds ahead at each step.
extends: helicopter-funnel
algorithm: {receding: 40, iterations: 1, trials: 0}
evaluation:
  episodes: 5
  expect: {success_rate: 1, at_most: {distance: 0.3}}
