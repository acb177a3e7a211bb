"""Dynamic movement primitives, fitted to a demonstration and improved by search."""
