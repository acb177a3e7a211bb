description: Learn to push a block from demonstrations alone, with a cost on feature points that were learned with no labels.
extends: push-goal-image
demonstrations: {expert: push-goal-image, episodes: 20}
stages:
  - name: see
    environment: {max_episode_steps: 10, reset: {noise: {"block_.*": 0.3, "pusher_.*": 0.4}}}
    algorithm: {name: spatial_autoencoder, images: 2000, n_epochs: 15}
  - name: push
    environment: {conditions: 4}
    reward:
      name: gcl
      vision: points
      updates: 20
      learning_rate: 3e-3
      batch_size: 8
      policies: 10
      monotonic: 100
      margin: 0
      constant_rate: 1
    algorithm:
      name: linear_gaussian
      iterations: 50
      samples: 4
      kl_step: 0.15
      entropy: 0.3
      policy_kwargs: {features_extractor_class: spatial_softmax}
    evaluation:
      episodes: 50
      expect: {success_rate: 0.75}
      scenarios:
        unseen: {conditions: null}
