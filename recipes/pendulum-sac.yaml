description: Swing a pendulum up with SAC.
environment: Pendulum-v1
steps: 15_000
threads: 1  # the same result on any number of cores
algorithm:
  name: sac
  learning_rate: 1e-3
  policy_kwargs: {net_arch: [128, 128]}
evaluation:
  # The return depends mostly on where the pendulum starts, so it takes many episodes to measure.
  episodes: 50
  expect: {return: -200}
