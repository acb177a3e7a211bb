"""The base of tasks on a grid, whose state is row * width + column."""

from abc import ABC, abstractmethod
from functools import cached_property
from numbers import Real
from typing import Any

import gymnasium as gym
import numpy as np

from rlcli.tasks import canvas

# As (rows, columns), in FrozenLake's order: left, down, right, up.
MOVES = ((0, -1), (1, 0), (0, 1), (-1, 0))
LONGEST_SIDE = 512


def number(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low:,} to {high:,}, not {value!r}.")
    return float(value)


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if number(name, value, low, high) % 1:
        raise ValueError(f"{name} must be a whole number, not {value!r}.")
    return int(value)


class GridTask(gym.Env[Any, Any], ABC):
    """A move into a wall or off the edge stays where it is."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012
    moves = MOVES

    def __init__(
        self, walls: np.ndarray, ends: np.ndarray, starts: np.ndarray, slip: float, render_mode: str | None
    ) -> None:
        self.shape, self.slip, self.render_mode = walls.shape, number("slip", slip, 0, 1), render_mode
        self.observation_space, self.action_space = gym.spaces.Discrete(walls.size), gym.spaces.Discrete(len(MOVES))
        self.initial_state_distrib = starts.ravel() / starts.sum()
        self._walls, self._ends, self._starts = walls.ravel(), ends.ravel(), np.flatnonzero(starts)
        blocked, (rows, columns) = np.pad(walls, 1, constant_values=True), np.indices(self.shape) + 1
        here = np.arange(walls.size).reshape(self.shape)
        reached = [
            here + ~blocked[rows + down, columns + right] * (down * self.shape[1] + right) for down, right in MOVES
        ]
        self._reached = np.stack(reached, -1).reshape(-1, len(MOVES))
        self.path = [int(self._starts[0])]

    @abstractmethod
    def turn_chances(self) -> tuple[float, ...]:
        """That a move is turned by none, one, two and three right angles."""

    @abstractmethod
    def pay(self, state: Any, next_state: Any) -> Any:
        """The reward of one step, or of arrays of them."""

    @abstractmethod
    def draw_ground(self, picture: canvas.Canvas) -> None:
        """The middle of a cell lies at (column, -row)."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.path = [int(self._starts[int(self.np_random.random() * len(self._starts))])]
        return self.path[-1], {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        state, draw, move = self.path[-1], self.np_random.random(), int(action)
        for chance in self.turn_chances()[:-1]:
            if (draw := draw - chance) < 0:
                break
            move += 1
        self.path.append(next_state := self._reached.item(state, move % len(MOVES)))
        return next_state, float(self.pay(state, next_state)), self._ends.item(next_state), False, {}

    def transition_table(self) -> dict[str, np.ndarray]:
        """Walls and the cells that end an episode are never left, and pay nothing."""
        chances, idle = np.array(self.turn_chances()), self._walls | self._ends
        turns = np.flatnonzero(chances)
        state, action, turn = np.indices((len(idle), len(MOVES), len(turns)), np.int32).reshape(3, -1)
        next_state = np.where(idle[state], state, self._reached[state, (action + turns[turn]) % len(MOVES)])
        return {
            "state": state,
            "action": action,
            "probability": chances[turns][turn],
            "next_state": next_state,
            "reward": np.where(idle[state], 0.0, self.pay(state, next_state)),
            "terminated": idle[next_state],
        }

    @cached_property
    def P(self) -> dict[int, dict[int, list[tuple[Any, ...]]]]:
        """The same model, for tools that read Gymnasium's toy-text tasks."""
        model: Any = {state: {action: [] for action in range(len(MOVES))} for state in range(len(self._ends))}
        for state, action, *outcome in zip(*(part.tolist() for part in self.transition_table().values()), strict=True):
            model[state][action].append(tuple(outcome))
        return model

    def grid_marks(self) -> np.ndarray:
        """For a picture of a policy: the symbol of each cell in which no action is taken, and "" for the rest."""
        return np.full(self.shape, "")

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        height, width = self.shape
        span = 1.08 * max(width, 1.5 * height)
        picture = canvas.Canvas(((width - 1) / 2, (1 - height) / 2), span)
        self.draw_ground(picture)
        places = [(state % width, -(state // width)) for state in self.path]
        picture.line(places, canvas.LIMB)
        picture.disc(places[-1], max(0.3, span / 120), canvas.BODY)
        return picture.pixels()
