"""Tasks that a recipe declares on a MuJoCo model."""
