description: Clone 20 episodes of an expert.
environment: CartPole-v1
demonstrations: {expert: cartpole-ppo, episodes: 20}
algorithm: bc
evaluation:
  episodes: 20
  expect: {return: 475}
