"""YAML to validated models, with the line of every error. No torch."""
