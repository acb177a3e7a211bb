"""Made-up observations on which an export must act as its policy does."""

from collections.abc import Callable

import numpy as np
from gymnasium import spaces

from rlcli.errors import RunError
from rlcli.policies.policy import Policy

TOLERANCE = 1e-4

Exported = Callable[[dict[str, np.ndarray], np.ndarray | None, bool], np.ndarray]


def probe_observations(policy: Policy, random: np.random.Generator, size: int) -> dict[str, np.ndarray]:
    """Spread as in training where the policy knows that spread, and otherwise drawn from the space."""
    observations = {}
    for key, part in policy.graph.observations.parts.items():
        if key in policy.graph.mean:
            mean, deviation = (
                known[key][-part.shape[0] :].numpy() for known in (policy.graph.mean, policy.graph.deviation)
            )
            values = part.restore(random.normal(mean, deviation, (size, *part.shape)))
        elif part.kind == "Box" and not part.is_image:
            values = random.normal(size=(size, *part.raw.shape)).clip(part.raw.low, part.raw.high)
        else:
            part.raw.seed(int(random.integers(2**31)))
            values = np.array([part.raw.sample() for _ in range(size)])
        observations[key] = values.astype(np.float32)
    return observations


def probe_masks(policy: Policy, random: np.random.Generator, size: int) -> np.ndarray:
    """Random masks that leave at least one option for each choice."""
    space = policy.card.actions.space()
    widths = [2] * space.shape[0] if isinstance(space, spaces.MultiBinary) else getattr(space, "nvec", None)
    draws = [random.random((size, width)) for width in ([spaces.flatdim(space)] if widths is None else widths)]
    return np.concatenate([draw >= np.median(draw, axis=1, keepdims=True) for draw in draws], axis=1)


def check_against(policy: Policy, exported: Exported) -> float:
    """`exported` takes observations, a mask, and whether they start an episode. Returns the largest difference."""
    random, differences = np.random.default_rng(1), []
    for size in (1, 16):
        policy.reset()
        for step in range(8):
            observations = probe_observations(policy, random, size)
            mask = probe_masks(policy, random, size) if policy.graph.settings.masked else None
            action = policy.act(observations, mask, True).astype(np.float64)
            differences.append(np.abs(exported(observations, mask, step == 0) - action).max())
    policy.reset()
    # float32 has seven digits, so the tolerance grows with wide action bounds.
    scale = max(1.0, float(np.abs(getattr(policy.action_space, "high", 1.0)).max()) / 10)
    if not (largest := float(np.max(differences))) <= TOLERANCE * scale:
        raise RunError(f"The export's actions differ from the policy's by {largest:.3g}, so it was not written.")
    return largest
