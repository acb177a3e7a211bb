description: A bad teacher, who keeps the pendulum hanging.
environment: {id: Pendulum-v1, n_envs: 8}
reward: {expression: "-obs[0] - 0.1 * obs[2] ** 2"}
algorithm: {name: ppo, n_steps: 128, batch_size: 256, gamma: 0.95, learning_rate: 1e-3}
steps: 40_000
