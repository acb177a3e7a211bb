"""What happens to observations on their way to the policy, and to actions on their way back."""

from collections.abc import Sequence
from functools import cached_property
from math import prod
from typing import Any

import gymnasium as gym
import numpy as np

from rlcli.environments.formats import PLAIN, ObservationFormat
from rlcli.environments.randomization.effects import Delay, Effect, Mask, Noise, PixelNoise, Random
from rlcli.environments.randomization.parameter import Parameter, Rows
from rlcli.recipe.randomization import PARAMETERS

LONGEST_DELAY = 1000


class _Signals:
    """Each part has elements: its entries if it holds real numbers, and otherwise the whole of it."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self.names: dict[str, list[tuple[str, ...]]] = {}
        self.shapes: dict[str, tuple[int, ...]] = {}
        # By the parameter's place in the order, and the part.
        self.effects: dict[tuple[int, str], Effect] = {}

    def forget(self) -> None:
        for effect in self.effects.values():
            effect.forget()

    def _parameter(self, name: str, kind: type[Effect], noun: str, keys: list[str], **rules: Any) -> Parameter:
        edges = np.cumsum([0, *(len(self.names[key]) for key in keys)])
        spans, rank = {key: slice(*edges[n : n + 2]) for n, key in enumerate(keys)}, PARAMETERS.index(name)

        def prepare(rows: Rows, greatest: np.ndarray) -> None:
            for key, span in spans.items():
                if ((span.start <= rows) & (rows < span.stop)).any():
                    self.effects[rank, key] = kind(self.random, greatest[span].max())
            self.effects = dict(sorted(self.effects.items()))

        def write(values: np.ndarray) -> None:
            for key, span in spans.items():
                if effect := self.effects.get((rank, key)):
                    effect.set(values[span].reshape(self.shapes[key]))

        elements = [names for key in keys for names in self.names[key]]
        # Relabelling would pay for reaching a goal that was only misread.
        usual = np.flatnonzero([not names[-1].endswith(("achieved_goal", "desired_goal")) for names in elements])
        return Parameter(noun, elements, np.zeros(len(elements)), write, usual, prepare=prepare, **rules)

    def _delay(self, name: str, noun: str) -> Parameter:
        rules = {"least": 0, "most": LONGEST_DELAY, "whole": True, "together": True}
        return self._parameter(name, Delay, noun, list(self.names), **rules)


class Sensing(_Signals):
    def __init__(self, env: gym.Env[Any, Any], random: Random) -> None:
        super().__init__(random)
        self.format = ObservationFormat(env.observation_space, 1)
        parts = self.format.parts
        self.real = [key for key, part in parts.items() if part.kind == "Box" and part.raw.dtype.kind == "f"]
        self.images = [key for key, part in parts.items() if part.is_image]
        terms = getattr(env.unwrapped, "observation_names", None)
        for key, part in parts.items():
            self.names[key], self.shapes[key] = [(key,)], ()
            if key in self.real:
                own = terms if key in (PLAIN, "state") else None
                entries = enumerate(own or [(key, n) for n in range(prod(part.raw.shape))])
                self.names[key] = [
                    (f"{term}[{n}]", *[str(at)] * (key == PLAIN), key, term) for at, (term, n) in entries
                ]
                self.shapes[key] = part.raw.shape

    def __call__(self, observation: Any) -> Any:
        if not self.format.keyed:
            for effect in self.effects.values():
                observation = effect(observation)
            return np.asarray(observation, self.format.raw.dtype)
        parts = self.format.split(observation)
        for (_, key), effect in self.effects.items():
            parts[key] = np.asarray(effect(parts[key]), self.format.parts[key].raw.dtype)
        return tuple(parts.values()) if isinstance(observation, tuple) else parts

    def on_all(self, copies: Sequence["Sensing"], observations: np.ndarray) -> np.ndarray:
        """For copies whose observation is one array."""
        for key, effect in self.effects.items():
            observations = effect.on_each([each.effects[key] for each in copies], observations)
        return np.asarray(observations, self.format.raw.dtype)

    def observation_delay(self) -> Parameter:
        return self._delay("observation_delay", "part of the observation")

    def observation_bias(self) -> Parameter:
        return self._parameter("observation_bias", Effect, "real-valued observation", self.real)

    def observation_noise(self) -> Parameter:
        return self._parameter("observation_noise", Noise, "real-valued observation", self.real, least=0)

    def pixel_noise(self) -> Parameter:
        return self._parameter("pixel_noise", PixelNoise, "observed image", self.images, least=0, most=1)

    def observation_mask(self) -> Parameter:
        keys = self.real + self.images
        return self._parameter("observation_mask", Mask, "real-valued observation or image", keys, least=0, most=1)


class Acting(_Signals):
    def __init__(self, env: gym.Env[Any, Any], simulation: Any, random: Random) -> None:
        super().__init__(random)
        space: Any = env.action_space
        self.space = space
        self.task: Any = env.unwrapped
        self.is_real = isinstance(env.action_space, gym.spaces.Box)
        self._is_declared = hasattr(self.task, "chosen_action")
        self.names["action"], self.shapes["action"] = [("action",)], ()
        if self.is_real:
            size, self.shapes["action"] = prod(self.space.shape), self.space.shape
            own: Any = [(f"action[{n}]",) for n in range(size)]
            if simulation and len(simulation.model.actuator_trnid) == size:
                from rlcli.environments.robots.parts import actuator_names

                own = actuator_names(simulation.model)
            self.names["action"] = [(*names, str(n), "action") for n, names in enumerate(own)]

    def forget(self) -> None:
        super().forget()
        for effect in self.effects.values():
            if isinstance(effect, Delay) and self.is_real:
                effect.waiting = self._at_rest

    @cached_property
    def _at_rest(self) -> np.ndarray:
        return self._within_bounds(np.zeros(self.space.shape))

    def _within_bounds(self, action: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(action, self.space.low), self.space.high).astype(self.space.dtype)

    def __call__(self, action: Any) -> Any:
        if self._is_declared:
            # A robot's software knows what its policy chose, and not what the motors made of it.
            self.task.chosen_action = action
        for effect in self.effects.values():
            action = self._within_bounds(effect(action)) if effect.alters else effect(action)
        return action

    def on_all(self, copies: Sequence["Acting"], actions: np.ndarray) -> np.ndarray:
        for key, effect in self.effects.items():
            actions = effect.on_each([each.effects[key] for each in copies], actions)
            actions = self._within_bounds(actions) if effect.alters else actions
        return actions

    def action_delay(self) -> Parameter:
        return self._delay("action_delay", "part of the action")

    def action_noise(self) -> Parameter:
        return self._parameter("action_noise", Noise, "real-valued action", ["action"] * self.is_real, least=0)
