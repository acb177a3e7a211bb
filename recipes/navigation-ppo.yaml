description: Steer a point mass round obstacles with PPO. It is the expert of navigation-gcl.
environment: {id: rlcli/Navigation-v0, n_envs: 16, normalize: true}
steps: 200_000
algorithm: {name: ppo, n_steps: 128, batch_size: 256, learning_rate: 1e-3}
evaluation:
  episodes: 50
  expect: {return: -55, success_rate: 0.9}
