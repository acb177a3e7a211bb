"""Building, stepping and drawing environments."""
