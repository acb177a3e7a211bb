"""Exports a learned reward as ONNX or torch.export, and holds the result against the reward."""

from pathlib import Path
from typing import Any

import numpy as np

from rlcli.errors import InputError, RunError
from rlcli.policies.policy import Policy
from rlcli.policies.portable import card_metadata, write_portable
from rlcli.policies.probes import TOLERANCE, probe_observations
from rlcli.policies.reward import LearnedReward


def _probes(policy: Policy, random: np.random.Generator, size: int) -> list[np.ndarray]:
    policy.action_space.seed(int(random.integers(2**31)))
    actions = np.array([policy.action_space.sample() for _ in range(size)], np.float32)
    before, after = (probe_observations(policy, random, size).values() for _ in range(2))
    return [*before, actions, *after, np.arange(size, dtype=np.float32) % 2]


def export_reward(reward: LearnedReward, policy: Policy, path: Path) -> dict[str, Any]:
    """The policy knows how observations were spread in training."""
    inputs = [*reward.parts, "action", *(f"next_{key}" for key in reward.parts), "terminated"]
    if len({*inputs, "reward"}) <= len(inputs):
        raise InputError(f"An observation key has the name of another input or output: {[*inputs, 'reward']}")
    metadata, random = card_metadata(reward.card, inputs, ["reward"]), np.random.default_rng(0)
    run = write_portable(reward, _probes(policy, random, 3), metadata, path)
    differences = []
    for size in (1, 64):
        expected = reward.score(*(arguments := _probes(policy, random, size)))
        differences.append((np.abs(run(arguments)[0] - expected) / np.maximum(np.abs(expected), 1)).max())
    if not (largest := float(np.max(differences))) <= 10 * TOLERANCE:
        raise RunError(f"The export's rewards differ from the network's by {largest:.3g}, so it was not written.")
    return metadata | {"largest_difference": largest}
