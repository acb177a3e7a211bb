"""Learners that fit a policy to a teacher's actions."""
