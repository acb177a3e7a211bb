"""Looks at a model, and writes a first recipe for it."""
