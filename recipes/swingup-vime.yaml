description: Swing a pole up that pays only near the top, with TRPO and VIME.
environment: {id: rlcli/SparseCartPoleSwingUp-v0, n_envs: 10, normalize: true}
reward: {bonuses: [vime]}
steps: 500_000
algorithm: {name: trpo, n_steps: 500, kl: paper, gamma: 0.995, policy_kwargs: {net_arch: [32]}}
evaluation: {episodes: 20}
