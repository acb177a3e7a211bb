"""Reading RL Zoo's hyperparameter files."""
