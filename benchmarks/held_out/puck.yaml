# Appearances that no policy is trained or tuned on. Training never draws the `noise` pattern.
elsewhere:
  randomization:
    - &table {parameter: texture, names: [table], set: noise}
    - &lamp {parameter: light_color, names: [lamp], set: [0.35, 0.45, 0.6]}
    - &slant {parameter: light_direction, add: [0.5, -0.3, 0]}
    - &place {parameter: camera_position, add: [0.02, -0.02, 0.1]}
    - &lens {parameter: camera_fov, add: 2}
    - &clutter {parameter: distractors, set: 4}
# The same, and the puck is no longer red.
repainted:
  randomization: [*table, *lamp, *slant, *place, *lens, *clutter, {parameter: texture, names: [puck], set: noise}]
