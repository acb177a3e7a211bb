description: Learn to hop from 20 episodes with GAIL.
environment: {id: Hopper-v5, n_envs: 8, normalize: true}
demonstrations: {expert: hopper-ppo, episodes: 20}
reward: gail
steps: 1.5e6
threads: 1  # the same result on any number of cores
algorithm:
  name: ppo
  n_steps: 256
  batch_size: 256
  learning_rate: {linear: [1e-3, 0]}
  policy_kwargs: {log_std_init: -1}
evaluation:
  episodes: 20
  expect: {return: 3000}
