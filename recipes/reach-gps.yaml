description: Reach a target that only a camera shows, by guided policy search from 64 x 64 pictures to torques.
environment:
  model: reach.xml
  control_hz: 20
  max_episode_steps: 30
  actions: torque
  commands:
    target: {uniform: [[0.25, -0.2, 0.06], [0.45, 0.2, 0.06]], marker: true}
  observe: {pixels: {camera: above, size: 64}, joints: true, state: hidden}
  observations: ["(site_position('tip') - target)[:2]", "target[:2]"]
  rewards:
    distance: {weight: -1, expression: "norm((site_position('tip') - target)[:2])"}
  success: "norm((site_position('tip') - target)[:2]) < 0.03"
evaluation: {episodes: 10, every: 0}
stages:
  - name: see
    environment: {commands: {target: {every: 0.05}}}
    algorithm: {name: pose_regression, pose: "obs['hidden_state'][2:]", images: 1200}
  - name: reach
    environment: {conditions: 24}
    reward:
      expression: >
        -10 * sum(next_obs['hidden_state'][:2] ** 2) - sqrt(1e-3 + sum(next_obs['hidden_state'][:2] ** 2))
        - 0.1 * sum(action ** 2)
    algorithm:
      name: gps
      iterations: 9
      samples: 2
      policy_kwargs: {features_extractor_class: spatial_softmax, net_arch: [64, 64]}
    evaluation:
      episodes: 100
      scenarios:
        unseen: {conditions: null, expect: {success_rate: 0.9}}
