description: Insert a peg with 2 mm to spare on each side, by a controller for each of four places of the hole.
environment:
  model: peg.xml
  control_hz: 20
  max_episode_steps: 60
  conditions: 4
  reset: {noise: {block: 0.12}}
  actions: torque
  observations:
    - (site_position('tip') - site_position('bottom'))[:2]
    - (site_position('base') - site_position('bottom'))[:2] + [0.12, 0]
    - joint_positions
    - joint_velocities
  rewards:
    distance: {weight: -1, expression: "norm(site_position('tip') - site_position('bottom'))"}
    contact: {weight: 0, expression: "contact('peg')"}
  success: "norm(site_position('tip') - site_position('bottom')) < 0.01"
reward:
  # Errors across the hole cost most, or the peg would stay pressed against the wall beside it.
  expression: >
    -sum([0.5, 3, 0.5, 3] * sqrt(1e-4 + next_obs[:4] ** 2)) - sum([2, 40, 2, 40] * next_obs[:4] ** 2)
    - 0.1 * sum(action ** 2)
algorithm: {name: linear_gaussian, iterations: 12, samples: 4, kl_step: 0.7, entropy: 0.003}
evaluation:
  episodes: 4
  every: 0
  expect: {success_rate: 1}
