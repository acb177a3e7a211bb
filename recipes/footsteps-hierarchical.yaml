description: Learn a footstep cost from 20 footholds and one body path that a scripted teacher labels, and cross new terrain.
environment: rlcli/Footsteps-v0
algorithm: hierarchical
evaluation:
  episodes: 20
  scenarios:
    held_out:
      kwargs: {terrain: held_out}
      expect: {return: -200, success_rate: 1}
