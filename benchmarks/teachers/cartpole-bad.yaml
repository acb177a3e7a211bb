description: A bad teacher, who drops the pole as soon as it can.
extends: cartpole-ppo
reward: {expression: "-1"}
steps: 20_000
