"""Settings of the built-in algorithms, and the protocols of all. Only `learner` and `sb3` load torch."""
