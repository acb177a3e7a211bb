description: Steer a point mass round obstacles with PPO. It is the expert of navigation-gcl.
environment: {id: rlcli/Navigation-v0, n_envs: 16, normalize: true}
algorithm: {name: ppo, n_steps: 128, batch_size: 256, learning_rate: 1e-3}
stages:
  # A policy that fears the obstacles before it heads for the goal may settle on the long way round them all.
  - {name: head-for-the-goal, steps: 50_000, reward: {expression: "-norm(next_obs[:2] - [1, 0])"}}
  - {name: avoid, steps: 150_000}
evaluation:
  episodes: 50
  expect: {return: -55, success_rate: 0.9}
