description: Learn a reward for the pendulum from 20 episodes with AIRL.
extends: cartpole-gail
environment: Pendulum-v1
demonstrations: {expert: pendulum-sac}
reward: airl
steps: 300_000
evaluation:
  episodes: 50
  expect: {return: -250}
