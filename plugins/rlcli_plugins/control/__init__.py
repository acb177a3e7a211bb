"""LQR and iLQR, on a model that is known, learned or corrected."""
