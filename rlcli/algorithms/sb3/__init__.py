"""Runs Stable-Baselines3 classes as learners."""
