"""Rewards that are linear in features, found by inverse reinforcement learning."""
