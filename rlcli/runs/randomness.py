"""The process-wide state that decides a run's numbers: three generators, and torch's settings."""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch


def seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    # torch.manual_seed formats a traceback for each kind of device, which takes longer than a short episode.
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_available():
        torch.cuda.manual_seed_all(seed)


def generator_states() -> dict[str, Any]:
    version, words, spare = random.getstate()
    return {
        "python": (version, np.array(words, np.int64), spare),
        "numpy": np.random.get_state(),
        "torch": torch.get_rng_state(),
        "cuda": torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else [],
    }


def restore_generators(states: dict[str, Any]) -> None:
    version, words, spare = states["python"]
    random.setstate((version, tuple(words.tolist()), spare))
    np.random.set_state(states["numpy"])
    torch.set_rng_state(states["torch"])
    for index, state in enumerate(states["cuda"][: torch.cuda.device_count()]):
        torch.cuda.set_rng_state(state, index)


@contextmanager
def _repeatable_gpu() -> Iterator[None]:
    cudnn = torch.backends.cudnn
    flags = cudnn.benchmark, cudnn.deterministic
    mode = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    # Until then, its generators have no state to save.
    torch.cuda.init()
    torch.use_deterministic_algorithms(True, warn_only=True)
    # A benchmark chooses each convolution's kernel by the clock.
    cudnn.benchmark, cudnn.deterministic = False, True
    try:
        yield
    finally:
        cudnn.benchmark, cudnn.deterministic = flags
        torch.use_deterministic_algorithms(mode, warn_only=warn_only)


@contextmanager
def _waiting_seeds_kept() -> Iterator[None]:
    """Until CUDA starts, torch holds its latest seed aside, where ours and SB3's would replace the caller's."""
    waiting = vars(torch.cuda._lazy_seed_tracker)
    before = waiting.copy()
    try:
        yield
    finally:
        waiting.update(before)


@contextmanager
def isolated(threads: int, device: str = "cpu") -> Iterator[None]:
    """Sets torch up for one piece of work, and leaves the caller's generators and settings as they were."""
    with _waiting_seeds_kept() if device == "cpu" else _repeatable_gpu():
        states, threads_before = generator_states(), torch.get_num_threads()
        validated = torch.distributions.Distribution._validate_args
        torch.set_num_threads(threads)
        # The checks cost a tenth of an update and cannot be exported. Weights and actions are checked for NaN instead.
        torch.distributions.Distribution.set_default_validate_args(False)
        try:
            yield
        finally:
            torch.distributions.Distribution.set_default_validate_args(validated)
            torch.set_num_threads(threads_before)
            restore_generators(states)
