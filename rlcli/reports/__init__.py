"""Comparing runs: as a table, a page or a figure."""
