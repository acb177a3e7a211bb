description: Learn to balance from 20 episodes with GAIL, and never see the task's reward.
environment: {id: CartPole-v1, n_envs: 8, normalize: true}
demonstrations: {expert: cartpole-ppo, episodes: 20}
reward: gail
steps: 150_000
algorithm:
  name: ppo
  n_steps: 128
  batch_size: 256
  ent_coef: 0.01
  learning_rate: {linear: [1e-3, 0]}
evaluation:
  episodes: 20
  expect: {return: 475}
