description: Hop in ranges that start from nothing, and widen as the policy masters them. It makes no claim.
extends: hopper-robust
# Its thresholds are returns of whole episodes.
environment: {max_episode_steps: 1000}
randomization:
  - parameter: body_mass
    scale: &limits {uniform: [0.5, 1.8]}
    adr: &adr {widen_at: 900, narrow_at: 400, episodes: 3}
    together: true
    critic: true
  # No policy hops for long on the roughest floors, so less is asked of it there.
  - {parameter: friction, scale: {uniform: [0.5, 1.5]}, adr: {widen_at: 500, episodes: 3}, critic: true}
  - {parameter: joint_damping, scale: *limits, adr: *adr}
