"""Guided cost learning."""
