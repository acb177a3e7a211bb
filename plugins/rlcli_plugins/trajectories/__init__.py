"""Learning a target trajectory and its models from several demonstrations (Coates, Abbeel and Ng, 2008)."""
