"""Linear-Gaussian controllers under unknown dynamics, and guided policy search."""
