# An appearance that no policy is trained or tuned on. Training never draws the `noise` pattern.
elsewhere:
  randomization:
    - {parameter: texture, names: [table], set: noise}
    - {parameter: light_color, names: [lamp], set: [0.35, 0.45, 0.6]}
    - {parameter: light_direction, add: [0.5, -0.3, 0]}
    - {parameter: camera_position, add: [0.02, -0.02, 0.1]}
    - {parameter: camera_fov, add: 2}
    - {parameter: distractors, set: 4}
