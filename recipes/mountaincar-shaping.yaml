description: Climb the sparse hill with a potential for the car's energy, which leaves the best policy as it is.
extends: mountaincar-vime
reward:
  bonuses:
    - {name: potential, expression: "0.01 * (10 * (1 - cos(pi * obs[0] / 2)) + obs[1] ** 2 / 2)"}
evaluation:
  expect: {success_rate: 0.8}
