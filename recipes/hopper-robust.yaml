description: Hop with a body, a floor and joints that differ in each episode.
# In whole episodes, the bodies that it has mastered would take nearly all the steps from those on which it falls.
environment: {id: Hopper-v5, n_envs: 32, normalize: true, frame_stack: 3, max_episode_steps: 300}
randomization:
  - {parameter: body_mass, scale: {uniform: [0.6, 1.5]}, together: true, critic: true}
  - {parameter: friction, scale: {uniform: [0.6, 1.5]}, critic: true}
  - {parameter: joint_damping, scale: {uniform: [0.6, 1.5]}}
algorithm:
  name: ppo
  n_steps: 256
  batch_size: 512
  gamma: 0.998
  gae_lambda: 0.98
  learning_rate: {linear: [4e-4, 0]}
steps: 1e6
# With a long horizon from the start, it learns to stand still. With a short one to the end, it dives.
stages:
  - name: hop
    algorithm: {name: trpo, n_steps: 256, gamma: 0.995, gae_lambda: 0.97, target_kl: 0.02, policy_kwargs: {log_std_init: -0.5}}
  - name: steady
evaluation:
  episodes: 40
  every: 0
  scenarios:
    whole: {max_episode_steps: 1000, expect: {return: 2200}}
