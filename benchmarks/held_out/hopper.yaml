# Dynamics that no Hopper policy is tuned on. hopper-robust trains within 0.6 to 1.5 times the nominal mass, friction and
# damping, and varies nothing else. The first four lie inside those ranges, and the last six outside.
lighter: {randomization: [{parameter: body_mass, scale: 0.75}]}
heavier: {randomization: [{parameter: body_mass, scale: 1.3}]}
top-heavy:
  randomization:
    - {parameter: body_mass, names: [torso], scale: 1.4}
    - {parameter: body_mass, names: [foot], scale: 0.7}
slippery: {randomization: [{parameter: friction, scale: 0.65}]}
very-light: {randomization: [{parameter: body_mass, scale: 0.5}]}
very-heavy: {randomization: [{parameter: body_mass, scale: 1.7}]}
icy: {randomization: [{parameter: friction, scale: 0.5}]}
stiff: {randomization: [{parameter: joint_damping, scale: 3}]}
weak: {randomization: [{parameter: actuator_strength, scale: 0.75}]}
loaded:
  randomization:
    - {parameter: body_mass, names: [torso], add: 3}
    - {parameter: friction, scale: 0.8}
