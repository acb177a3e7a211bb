name: stored
description: null
imports: []
init: null
seed: 0
engine: auto
device: auto
threads: 1
stages:
- name: first
  steps: 32
  checkpoint_every: 16
  log_every: 16
  environment:
    id: Pendulum-v1
    kwargs: {}
    n_envs: 1
    max_episode_steps: 10
    normalize:
      observations: true
      rewards: true
      clip_observations: 10.0
      clip_rewards: 10.0
    frame_stack: 1
    wrappers: []
    atari: null
    replayable: null
  algorithm:
    name: sac
    policy: MlpPolicy
    learning_rate: 0.0003
    policy_kwargs:
      net_arch:
      - 4
      activation_fn: relu
      features_extractor_class: null
      features_extractor_kwargs: null
      normalize_images: true
      optimizer_class: null
      optimizer_kwargs: null
      n_critics: 2
      share_features_extractor: false
      log_std_init: -3.0
      use_expln: false
      clip_mean: 2.0
    buffer_size: 200
    learning_starts: 16
    batch_size: 4
    gamma: 0.99
    train_freq: 4
    gradient_steps: 1
    n_steps: 1
    optimize_memory_usage: false
    her: null
    action_noise: null
    ent_coef: auto
    target_entropy: auto
    use_sde: false
    sde_sample_freq: -1
    use_sde_at_warmup: false
    tau: 0.005
    target_update_interval: 1
  evaluation:
    episodes: 2
    every: 10000
    deterministic: true
    max_episode_steps: null
    expect: null
    scenarios: {}
- name: second
  steps: 64
  checkpoint_every: 16
  log_every: 16
  environment:
    id: Pendulum-v1
    kwargs: {}
    n_envs: 1
    max_episode_steps: 10
    normalize:
      observations: true
      rewards: true
      clip_observations: 10.0
      clip_rewards: 10.0
    frame_stack: 1
    wrappers: []
    atari: null
    replayable: null
  algorithm:
    name: sac
    policy: MlpPolicy
    learning_rate: 0.0003
    policy_kwargs:
      net_arch:
      - 4
      activation_fn: relu
      features_extractor_class: null
      features_extractor_kwargs: null
      normalize_images: true
      optimizer_class: null
      optimizer_kwargs: null
      n_critics: 2
      share_features_extractor: false
      log_std_init: -3.0
      use_expln: false
      clip_mean: 2.0
    buffer_size: 200
    learning_starts: 16
    batch_size: 4
    gamma: 0.99
    train_freq: 4
    gradient_steps: 1
    n_steps: 1
    optimize_memory_usage: false
    her: null
    action_noise: null
    ent_coef: auto
    target_entropy: auto
    use_sde: false
    sde_sample_freq: -1
    use_sde_at_warmup: false
    tau: 0.005
    target_update_interval: 1
  evaluation:
    episodes: 2
    every: 10000
    deterministic: true
    max_episode_steps: null
    expect: null
    scenarios: {}
