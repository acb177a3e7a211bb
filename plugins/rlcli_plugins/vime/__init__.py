"""Variational information maximizing exploration."""
