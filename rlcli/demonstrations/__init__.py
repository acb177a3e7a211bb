"""Recorded episodes: their one type, and the readers of the layouts that people have. No torch."""
