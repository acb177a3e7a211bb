"""The one path from a raw observation to an action, and its exports."""
