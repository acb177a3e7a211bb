environment: Pendulum-v1
steps: 7000
threads: 1
algorithm: {name: sac, learning_rate: 1e-3}
evaluation: {episodes: 50}
log_every: 400
