"""Hierarchical apprenticeship learning: one cost for footholds and body paths, from labels of both."""
