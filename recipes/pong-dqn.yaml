description: Play Pong from pixels with DQN. Not trained to the end, so it makes no claim. Needs the atari extra.
environment: PongNoFrameskip-v4
steps: 1e7
algorithm:
  name: dqn
  buffer_size: 100_000
  learning_starts: 100_000
  target_update_interval: 1000
  exploration_final_eps: 0.01
evaluation:
  episodes: 5
  every: 250_000
