"""Varies a task from episode to episode."""
