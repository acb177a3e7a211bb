"""Every random stream, derived from the recipe's one seed."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    LEARNER = 0
    TRAINING = 1
    EVALUATION = 2
    RECORDING = 3
    SEARCH = 4
    WORKERS = 5


def derive_seed(seed: int, *path: int, bits: int = 32) -> int:
    """A seed that is independent of the one for any other seed or path."""
    return int(np.random.SeedSequence(seed, spawn_key=path).generate_state(1, np.uint64)[0]) >> (64 - bits)


def condition_seed(number: int, conditions: int) -> int:
    """The same in every run, so that a saved policy meets the conditions that it was trained on."""
    return 2 * (number % conditions)


def episode_seed(seed: int, stream: Stream, *path: int) -> int:
    """Even for training and odd otherwise, so that no evaluated episode was trained on."""
    return 2 * derive_seed(seed, stream, *path, bits=30) + (stream != Stream.TRAINING)
