description: Swing a pendulum up with DAgger, asking an expert about the student's own states.
environment: Pendulum-v1
demonstrations: {expert: pendulum-sac, episodes: 20}
algorithm: dagger
steps: 5000
evaluation:
  episodes: 50
  expect: {return: -200}
