"""Draws a recipe's variations for one copy of the environment, always from the nominal values."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from rlcli.environments.randomization.ranges import Match, Range, hidden_by_later
from rlcli.environments.randomization.variation import NEVER, Variation
from rlcli.environments.randomization.world import DYNAMICS, World
from rlcli.errors import SettingError, SettingErrors
from rlcli.recipe.draws import pattern_name
from rlcli.recipe.randomization import PARAMETERS, Entry

# The share of training episodes that ADR plays at one of its bounds.
_AT_A_BOUND = 0.5
# Sets these draws apart from those of the task itself, which has the same seed.
_OWN_STREAM = (0x726C,)


def _bound(entries: Sequence[Entry], world: World, time_limit: int | None) -> tuple[list[Variation], list[Match]]:
    variations: dict[int, Variation] = {}
    ranges, matches, errors = dict[str, Range](), [], []
    for index, entry in enumerate(entries):
        try:
            parameter = world.parameter(entry.parameter)
            variation = Variation(entry, parameter, world.step_seconds)
            span = ranges.setdefault(entry.parameter, Range(parameter.nominal))
            matches.append(span.add(variation, time_limit))
            # A neutral entry leaves everything as it was, to the bit. So it is dropped, unless it undoes another.
            undoes = entry.set and any(other.parameter is parameter for other in variations.values())
            if not variation.is_neutral or undoes:
                parameter.prepare(variation.rows, span.highest)
                variations[index] = variation
        except SettingError as error:
            errors.append(SettingError(f"{index}.{error.key}", str(error)))
    for index, variation in variations.items():
        if hidden_by_later(variation, [other for later, other in variations.items() if later > index]):
            errors.append(SettingError(str(index), "has no effect, since a later entry sets all that it varies."))
    if errors:
        raise SettingErrors(errors)
    return list(variations.values()), matches


class Randomized(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gym.Env[Any, Any], entries: Sequence[Entry], time_limit: int | None) -> None:
        super().__init__(env)
        self.world = World(env)
        self.variations, self.matches = _bound(entries, self.world, time_limit)
        # Training sets this before each episode: how far out each end of each variation's range lies.
        self.reach: np.ndarray | None = None
        self.bounds = [
            (index, side)
            for index, variation in enumerate(self.variations)
            for side, end in enumerate((variation.sampler.low, variation.sampler.high))
            if variation.entry.adr and np.any(end != variation.neutral)
        ]
        self.pinned: tuple[int, int] | None = None
        # If this is a list, it gets the step and the values each time that any are drawn.
        self.record: list[tuple[int, dict[str, float | str]]] | None = None
        self.told = np.zeros(sum(int(np.prod(v.shape)) for v in self.variations if v.entry.critic), np.float32)
        by_name = {variation.entry.parameter: variation.parameter for variation in self.variations}
        self._parameters = {name: by_name[name] for name in PARAMETERS if name in by_name}
        self._values: dict[str, np.ndarray] = {}
        # Set by a batch that has simulated the coming step, with all its copies at once.
        self.is_simulated = False
        self._steps, self._due = 0, NEVER
        if not self.acts_within_episodes:
            self.step = env.step  # type: ignore[method-assign]

    @property
    def acts_within_episodes(self) -> bool:
        return bool(self.world.sensing or self.world.acting or any(each.interval for each in self.variations))

    @property
    def changes_model_within_episodes(self) -> bool:
        return any(each.interval and each.entry.parameter in DYNAMICS for each in self.variations)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self.world.random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=_OWN_STREAM))
        random, self._steps, self.pinned = self.world.random, 0, None
        if self.reach is not None and self.bounds and random.random() < _AT_A_BOUND:
            self.pinned = self.bounds[random.integers(len(self.bounds))]
        for index, variation in enumerate(self.variations):
            reach = self.reach[index] if self.reach is not None and variation.entry.has_curriculum else None
            variation.begin(random, reach, self.pinned[1] if self.pinned and self.pinned[0] == index else None)
        self._write(self.variations)
        observation, info = self.env.reset(seed=seed, options=options)
        if "push" in self._parameters:
            # A reset clears the forces.
            self._parameters["push"].write(self._values["push"])
        for signals in filter(None, (self.world.sensing, self.world.acting)):
            signals.forget()
        return self.world.sensing(observation) if self.world.sensing else observation, info

    def count_step(self) -> None:
        """Draws again whatever is due before it."""
        if self._steps == self._due:
            due = [variation for variation in self.variations if variation.due == self._steps]
            for variation in due:
                variation.advance()
            self._write(due)
        self._steps += 1

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        acting, sensing = self.world.acting, self.world.sensing
        if self.is_simulated:
            self.is_simulated = False
        else:
            self.count_step()
            action = acting(action) if acting else action
        observation, reward, terminated, truncated, info = self.env.step(action)
        return sensing(observation) if sensing else observation, reward, terminated, truncated, info

    def _write(self, changed: list[Variation]) -> None:
        groups = {variation.parameter.group or variation.entry.parameter for variation in changed}
        for name, parameter in self._parameters.items():
            if (parameter.group or name) in groups:
                values = parameter.nominal.copy()
                for variation in self.variations:
                    if variation.parameter is parameter and variation.drawn is not None:
                        variation.apply(values, variation.drawn)
                self._values[name] = values.round() if parameter.whole else values
                parameter.write(self._values[name])
        self.world.settle()
        self._due = min((variation.due for variation in self.variations), default=NEVER)
        if any(variation.entry.critic for variation in changed):
            self.told = np.concatenate([each.told() for each in self.variations if each.entry.critic], dtype=np.float32)
        if self.record is not None:
            self.record.append((self._steps, self._named_values()))

    def _named_values(self) -> dict[str, float | str]:
        named: dict[str, float | str] = {}
        for variation in self.variations:
            name = variation.entry.parameter
            for label, row in zip(variation.labels, self._values[name][variation.rows].tolist(), strict=True):
                column = name if label == name else f"{name}/{label}"
                if name == "texture":
                    named[column] = pattern_name(row[0])
                else:
                    named |= {column + f"/{index}" * (len(row) > 1): value for index, value in enumerate(row)}
        return named
