description: Learn a cost from 40 demonstrations by guided cost learning, and a policy with it.
environment: {id: rlcli/Navigation-v0, n_envs: 16, normalize: true}
demonstrations: {expert: navigation-ppo, episodes: 40}
# The cost must fall along each demonstration, and smoothly. It then also suits a policy that starts afresh.
reward: {name: gcl, monotonic: 100, margin: 0.02, constant_rate: 10}
steps: 400_000
algorithm:
  name: ppo
  n_steps: 100  # whole episodes, each played by one policy
  batch_size: 200
  learning_rate: {linear: [1e-3, 0]}
evaluation:
  episodes: 50
  expect: {return: -66}
