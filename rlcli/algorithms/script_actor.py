"""A script as an actor, and the learner that has nothing to learn."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
import torch

from rlcli.algorithms.learner import Actor, Blueprint, Learner, Setup, Tensors
from rlcli.algorithms.offered import from_data
from rlcli.errors import InputError, RunError
from rlcli.tasks.offers import Script


class ScriptActor(Actor):
    def __init__(self, script: Script, size: int) -> None:
        super().__init__()
        self.script, self.size = script, size

    def initial_memory(self) -> Tensors:
        return {"script": torch.zeros(1, self.script.memory_size, dtype=torch.float64)}

    def forward(self, observation: Any, memory: Tensors, mask: Any, deterministic: bool) -> tuple[torch.Tensor, Any]:
        kept, actions = memory["script"].clone(), []
        for row, own in enumerate(kept.numpy()):
            if isinstance(observation, dict):
                seen: Any = {key: part[row].double().numpy() for key, part in observation.items()}
            else:
                seen = observation[row].double().numpy()
            action = self.script.act(seen, own)
            actions.append(numbers := np.array(action, np.float32).reshape(-1))
            if numbers.size != self.size or not np.isfinite(numbers).all():
                name = type(self.script).__name__
                raise RunError(
                    f"{name}.act gave {action!r}, and an action is {self.size} finite number{'s' * (self.size > 1)}."
                )
        return torch.from_numpy(np.array(actions, np.float32)), {"script": kept}


class ScriptLearner(Learner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.actor = self.build_actor(setup.blueprint)

    @classmethod
    def build_actor(cls, blueprint: Blueprint) -> Actor:
        try:
            return ScriptActor(
                from_data(blueprint.settings.script, Script, blueprint.imports),
                prod(blueprint.action_space.shape or ()),
            )
        except ValueError as error:
            raise InputError(f"script: {error}") from None

    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        after_update(1)

    def state(self) -> dict[str, Any]:
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        pass
