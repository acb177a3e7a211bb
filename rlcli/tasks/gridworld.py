"""A gridworld that is drawn as text. By default it is the 4x3 world of Russell and Norvig."""

from typing import Any

import numpy as np

from rlcli.tasks import canvas
from rlcli.tasks.grid import GridTask, number
from rlcli.tasks.grid_map import read_map, symbol

FLOOR, START, WALL = ".", "S", "#"
_CLASSIC = ("...G", ".#.X", "S...")
_USUAL_REWARDS = {FLOOR: -0.04, "G": 1.0, "X": -1.0}
_LARGEST_REWARD = 10**9
_TILE, _OTHER = (232, 232, 226), (235, 205, 130)


def _rewards(written: Any) -> dict[str, float]:
    if not isinstance(written, dict):
        raise ValueError(f"rewards must map symbols to numbers, such as {{G: 10}}, not {written!r}.")
    own = {
        symbol(key, "rewards"): number(f"the reward of {key}", value, -_LARGEST_REWARD, _LARGEST_REWARD)
        for key, value in written.items()
    }
    if len(own) < len(written):
        raise ValueError("rewards names a symbol twice. Letter case does not matter.")
    if WALL in own:
        raise ValueError(f"rewards: {WALL} is a wall, which is never entered.")
    rewards = _USUAL_REWARDS | own
    return {START: rewards[FLOOR]} | rewards


def _terminal(written: Any, rewards: dict[str, float]) -> list[str]:
    if not isinstance(written, str | list | tuple):
        raise ValueError(f"terminal must list symbols, such as [G, X], not {written!r}.")
    found = [symbol(each, "terminal") for each in ("".join(written.split()) if isinstance(written, str) else written)]
    for each in found:
        if each == START or each not in rewards:
            raise ValueError(f"terminal: {each!r} must be a symbol with a reward, other than {START}.")
    return found


class Gridworld(GridTask):
    """A step pays the reward of the cell in which it ends. A slip goes to either side of the move."""

    def __init__(
        self,
        map: Any = _CLASSIC,
        rewards: dict[str, float] | None = None,
        terminal: Any = ("G", "X"),
        slip: float = 0.2,
        render_mode: str | None = None,
    ) -> None:
        paid = _rewards({} if rewards is None else rewards)
        self.cells = cells = read_map(map, [*paid, WALL])
        if START not in cells:
            raise ValueError(f"map has no start in any row. Mark one or more cells {START}.")
        super().__init__(cells == WALL, np.isin(cells, _terminal(terminal, paid)), cells == START, slip, render_mode)
        self._rewards = np.array([paid.get(cell, 0.0) for cell in cells.ravel().tolist()])

    def turn_chances(self) -> tuple[float, ...]:
        return 1 - self.slip, self.slip / 2, 0.0, self.slip / 2

    def pay(self, state: Any, next_state: Any) -> Any:
        return self._rewards[next_state]

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        state, reward, terminated, truncated, _ = super().step(action)
        return state, reward, terminated, truncated, {"is_success": terminated and reward > 0}

    def grid_marks(self) -> np.ndarray:
        return np.where((self._walls | self._ends).reshape(self.shape), self.cells, "")

    def draw_ground(self, picture: canvas.Canvas) -> None:
        for state, cell in enumerate(self.cells.ravel().tolist()):
            colour = canvas.GROUND if cell == WALL else _TILE if cell in (FLOOR, START) else _OTHER
            if self._ends[state]:
                colour = canvas.GOAL if self._rewards[state] > 0 else canvas.DANGER
            row, column = divmod(state, self.shape[1])
            picture.box((column, -row), 0.94, 0.94, colour)
