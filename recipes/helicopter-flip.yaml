description: Flip, with a model and the weights of a cost that are both learned from a scripted pilot's flights.
environment: {id: rlcli/Helicopter-v0, kwargs: {course: flip}, max_episode_steps: 240}
demonstrations: {expert: scripted, episodes: 5}
reward:
  name: apprenticeship
  features:
    - "-sum((next_obs[0:2] - next_obs[17:19]) ** 2)"      # place
    - "-(next_obs[2] - next_obs[19]) ** 2"                # height
    - "-sum((next_obs[3:7] - next_obs[20:24]) ** 2)"      # attitude
    - "-sum((next_obs[7:10] - next_obs[24:27]) ** 2)"     # velocity
    - "-sum((next_obs[10:13] - next_obs[27:30]) ** 2)"    # rates
    - "-sum((action - obs[13:17]) ** 2)"                  # movement of the sticks
  least_weight: 0.01
  rounds: 10
  episodes: 5
  keep: closest
algorithm: {name: ilqr, model: learned, iterations: 1, trials: 0}
evaluation:
  episodes: 20
  every: 0
  expect: {success_rate: 1, at_most: {distance: 1}}
