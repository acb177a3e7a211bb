description: Hop in fewer steps. It makes no claim, since some seeds settle for standing still.
extends: hopper-ppo
steps: 600_000
algorithm:
  n_steps: 256
  learning_rate: {linear: [1e-3, 0]}
  policy_kwargs: {log_std_init: -0.75}
