description: Push a block to where a picture shows it, with no reward but that picture.
environment:
  model: push.xml
  control_hz: 10
  max_episode_steps: 25
  reset: {noise: {"block_.*": 0.015}}
  actions: torque
  observe: {pixels: {camera: above, size: 64}, joints: true}
  rewards:
    distance: {weight: -1, expression: "norm(body_position('block')[:2] - [0.12, 0.08])"}
  success: "norm(body_position('block')[:2] - [0.12, 0.08]) < 0.03"
evaluation: {episodes: 1, every: 0}
stages:
  - name: see
    environment: {max_episode_steps: 10, reset: {noise: {"block_.*": 0.3, "pusher_.*": 0.4}}}
    # Points that jump between things make a poor reward. Smooth ones have wider peaks, so less presence is asked.
    algorithm: {name: spatial_autoencoder, images: 2000, n_epochs: 15, smoothness: 4, presence: 0.05}
  - name: push
    environment: {conditions: 4}
    reward:
      name: goal_image
      image: push-goal.png
      bonuses: [{name: expression, expression: -0.004 * sum(action ** 2)}]
    algorithm:
      name: linear_gaussian
      iterations: 12
      entropy: 0.0002
      policy_kwargs: {features_extractor_class: spatial_softmax}
    evaluation:
      episodes: 50
      scenarios:
        unseen: {conditions: null, expect: {success_rate: 0.8}}
