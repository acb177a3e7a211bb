"""Which engine a learner runs on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from rlcli.engine.compiled import Compiled, in_torch


@dataclass(frozen=True)
class Engine:
    fast: bool
    device: str = "cpu"
    threads: int = 1

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The function, taking and returning NumPy arrays. The reference engine runs it in torch as it is written."""
        if self.fast and self.device == "cpu":
            return Compiled(function, self.threads)
        return partial(in_torch, function, self.device)
