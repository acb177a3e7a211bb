"""The protocols between an algorithm and the run that trains, saves and evaluates it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from rlcli.demonstrations.transitions import Demonstrated, Transitions
from rlcli.engine.choice import Engine
from rlcli.environments.facts import TaskFacts
from rlcli.errors import InputError
from rlcli.trust import Imports

Tensors = dict[str, torch.Tensor]


class Actor(torch.nn.Module):
    """Maps a batch of prepared observations to actions. Evaluation, `predict` and export all go through it."""

    # Whether `forward` always runs the same tensor operations, so that it can be compiled.
    compilable = False
    # Whether its feature points never change, and `episode_log_prob` takes them in an image's place.
    takes_points = False

    def initial_memory(self) -> Tensors:
        """What the actor remembers at the start of an episode, for a batch of one."""
        return {}

    def forward(
        self, observation: torch.Tensor | Tensors, memory: Tensors, mask: torch.Tensor | None, deterministic: bool
    ) -> tuple[torch.Tensor, Tensors]:
        """The actions, and the next memory. Box actions are clipped afterwards."""
        raise NotImplementedError

    def log_prob(
        self, observation: torch.Tensor | Tensors, action: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor | None]:
        """Of each float32 row of actions, and the entropy if it has a closed form. See `has_density` and `clonable`."""
        raise NotImplementedError

    def episode_log_prob(self, observation: Any, action: torch.Tensor, times: torch.Tensor) -> torch.Tensor:
        """As `log_prob`, for rows that are episodes end to end, each with its step's number."""
        raise NotImplementedError

    def shown(self, observations: dict[str, np.ndarray]) -> Tensors:
        """The first memory, given a demonstration's prepared observations. See `takes_demonstration`."""
        raise NotImplementedError

    def example(self, hidden_state: np.ndarray) -> Tensors:
        """The same, from a demonstration that it has kept of the episode's task."""
        raise NotImplementedError

    def draw(self, figure: Any, env: Any) -> None:
        """Optional: pictures the policy on a Matplotlib figure, for `eval --plot`. `env` is the bare environment."""
        raise NotImplementedError


def point_finder(actor: Actor) -> Any:
    """Its first module with `feature_points(images)`, which gives places from -1 to 1 in pictures from 0 to 1."""
    return next((module for module in actor.modules() if hasattr(module, "feature_points")), None)


class Resizing(torch.nn.Module):
    """Its buffers get their shapes in training, as a plan's do. Loading gives them the saved ones."""

    def keep(self, dtype: torch.dtype = torch.float32, **arrays: Any) -> None:
        for name, array in arrays.items():
            self.register_buffer(name, torch.tensor(np.ascontiguousarray(array), dtype=dtype))

    def _load_from_state_dict(self, state_dict: Tensors, prefix: str, *others: Any) -> None:
        for name, buffer in self._buffers.items():
            if buffer is not None and prefix + name in state_dict:
                self._buffers[name] = buffer.new_empty(state_dict[prefix + name].shape)
        super()._load_from_state_dict(state_dict, prefix, *others)


class TableActor(Resizing, Actor):
    """An actor with such buffers."""


class Term(NamedTuple):
    """A part of a reward: the entries of an expression, times their weights."""

    expression: str
    weights: list[float]


class Payer(Protocol):
    """The recipe's reward, for steps that a planner imagines. It is ready once `learn` is called."""

    def score(self, steps: Transitions) -> np.ndarray:
        """The `rewards` of the steps are the task's own."""

    def terms(self) -> list[Term]:
        """As arithmetic, if each part declares `has_formula`."""


class Acting(Protocol):
    """A frozen policy, on raw observations that are split into parts."""

    masked: bool
    # What it remembers of the episode. Empty at its start.
    memory: list[np.ndarray]

    def reset(self) -> None: ...

    def act(self, observations: dict[str, np.ndarray], mask: Any, deterministic: bool) -> np.ndarray: ...


@dataclass(frozen=True)
class Blueprint:
    """All that decides an actor's shape. The spaces are flat, count from 0, and have images channel first."""

    settings: Any
    observation_space: gym.Space[Any]
    action_space: gym.Space[Any]
    imports: Imports

    @property
    def acting(self) -> "Blueprint":
        return replace(self, settings=self.settings.acting)


class WorkDone(NamedTuple):
    done: int
    shared: np.ndarray
    # Of the worker that has just reported.
    metrics: dict[str, float]


@dataclass(frozen=True)
class Setup:
    """What a learner is given for one stage."""

    blueprint: Blueprint
    env: VecEnv
    steps: int
    seed: int
    # Whether the stage starts from a trained policy, of an earlier stage or of `init`.
    inherits: bool
    engine: Engine
    task: TaskFacts
    # The first copy's bare environment, from which to read what it offers. Step only `env`.
    bare: Any
    reward: Payer
    # For settings with a `worker_count`: from the array to share and the steps done, to the reports of their `work`.
    workers: Callable[[np.ndarray, int], Generator[WorkDone, None, None]]
    # For settings that declare `uses_demonstrations`, and `asks_expert`.
    demonstrations: Demonstrated | None = None
    teacher: Acting | None = None
    # If the reward changes in training: the rewards of replayed steps, from those that the batch's `rewards` held.
    rescore: Callable[[Transitions], np.ndarray] | None = None

    @property
    def device(self) -> str:
        return self.engine.device


@dataclass
class Ring:
    """Experience that checkpoints save a piece at a time. Row number n lies at n % capacity in each array."""

    arrays: dict[str, np.ndarray]
    capacity: int
    added: int


class Learner(ABC):
    """Trains one stage. The global generators of Python, NumPy and torch are seeded, saved and restored for it."""

    actor: Actor

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.figures: dict[str, float] = {}

    @classmethod
    @abstractmethod
    def build_actor(cls, blueprint: Blueprint) -> Actor:
        """An untrained actor, into which a checkpoint's weights are loaded."""

    @abstractmethod
    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        """Trains from step `done` to `setup.steps`, and gives `after_update` the step count after each update.

        That call may log, evaluate, save a checkpoint, or raise to stop the run.
        """

    def is_finished(self, done: int) -> bool:
        """Override to end a stage early, as on convergence."""
        return done >= self.setup.steps

    def expected_steps(self, gamma: float) -> tuple[Transitions, np.ndarray] | None:
        """Where a model tells: each step that the policy may take, and its expected discounted count in an episode."""
        return None

    def work(self, shared: np.ndarray, steps: int, done: int) -> None:
        """In a worker's process: takes that many steps, while the other workers also read and write `shared`."""
        raise NotImplementedError

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """All that resuming needs beside the actor's weights: numbers, text, arrays and tensors, nested freely."""

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None:
        """Undoes `state`. The actor's weights and the ring are already loaded."""

    def metrics(self) -> dict[str, float]:
        """The latest figures for metrics.csv."""
        return self.figures

    def merit(self) -> float | None:
        """Chooses the `best` checkpoint where the task's reward may not. With None, that is the latest."""
        return None

    def ring(self) -> Ring | None:
        return None

    def abandon_episodes(self) -> None:  # noqa: B027
        """Called after `restore` if the environments could not be put back, and so start new episodes."""

    def inherit(self, weights: Tensors, algorithm: str) -> None:
        """Starts from the actor that `algorithm`, one of the same family, trained."""
        self.actor.load_state_dict(weights)

    @classmethod
    def to_sb3(cls, blueprint: Blueprint, env: VecEnv, weights: Tensors) -> BaseAlgorithm:
        """A stock SB3 model with these weights, for export."""
        raise InputError(f"{blueprint.settings.name} has no counterpart in SB3. Export .onnx or .pt2.")
