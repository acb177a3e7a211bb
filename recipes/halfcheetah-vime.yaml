description: Run the five metres before any reward, with TRPO and VIME.
extends: swingup-vime
environment: rlcli/SparseHalfCheetah-v0
steps: 1e6
algorithm: {policy_kwargs: {net_arch: [64, 32]}}
