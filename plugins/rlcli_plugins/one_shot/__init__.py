"""One-shot imitation (Duan et al., 2017)."""
