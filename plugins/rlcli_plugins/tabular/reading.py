"""Reads and checks the model that a task offers: `transition_table()`, or else Gymnasium's `P`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from rlcli_plugins.tabular.table import Table

COLUMNS = ("state", "action", "probability", "next_state", "reward", "terminated")
MOST_TRANSITIONS = 20_000_000
# Wide enough for chances that were stored as float32.
_ROUNDING = 1e-5


def offers_table(env: Any) -> bool:
    return isinstance(env.observation_space, spaces.Discrete) and (
        hasattr(env, "transition_table") or hasattr(env, "P")
    )


def read_table(env: Any) -> Table:
    """From a bare environment. Raises ValueError with the cause."""
    states, actions = env.observation_space, env.action_space
    if not offers_table(env) or not isinstance(actions, spaces.Discrete):
        raise ValueError("it needs Discrete observations and actions, with `P` or `transition_table()`.")
    given = env.transition_table() if hasattr(env, "transition_table") else _flattened(env.P, states, actions)
    columns = _columns(given)
    for name, space in (("state", states), ("action", actions), ("next_state", states)):
        index = columns[name] - space.start
        _require(columns, (index >= 0) & (index < space.n) & (index == index // 1), name, f"is not in {space}")
    _require(columns, columns["probability"] >= 0, "probability", "is no chance")
    _require(columns, np.isfinite(columns["reward"]), "reward", "is not finite")
    order = "is neither true nor false. A row of P is (probability, next_state, reward, terminated)"
    _require(columns, np.isin(columns["terminated"], (0, 1)), "terminated", order)
    if columns["reward"].dtype == bool != columns["terminated"].dtype:
        raise ValueError("its rewards are true or false, and its `terminated` are numbers. They seem to be swapped.")
    exists = slice(None) if columns["probability"].all() else columns["probability"] > 0
    state, action, probability, next_state, reward, terminated = (columns[name][exists] for name in COLUMNS)
    table = Table(
        int(states.n),
        int(actions.n),
        (state - states.start).astype(np.int32),
        (action - actions.start).astype(np.int32),
        probability.astype(float),
        (next_state - states.start).astype(np.int32),
        reward.astype(float, copy=False),
        terminated.astype(bool),
        _starts(env),
    )
    _normalize(table, states, actions)
    return table


def _entries(container: Any, space: Any) -> Any:
    """A mapping is keyed by the space's own values, and a list is in their order."""
    return container.items() if isinstance(container, Mapping) else enumerate(container, int(space.start))


def _flattened(model: Any, states: Any, actions: Any) -> dict[str, Any]:
    rows, place = [], "P"
    try:
        for state, by_action in _entries(model, states):
            for action, outcomes in _entries(by_action, actions):
                place = f"P[{state}][{action}]"
                rows += [(state, action, chance, to, reward, ends) for chance, to, reward, ends in outcomes]
            if len(rows) > MOST_TRANSITIONS:
                break
    except (TypeError, ValueError):
        form = "P[state][action] must be a list of (probability, next_state, reward, terminated)"
        raise ValueError(f"{place} has another form. {form}.") from None
    return {name: [row[index] for row in rows] for index, name in enumerate(COLUMNS)}


def _columns(given: Any) -> dict[str, np.ndarray]:
    if not isinstance(given, Mapping) or not given.keys() >= set(COLUMNS):
        raise ValueError(f"transition_table() must give a dict with the arrays {', '.join(COLUMNS)}.")
    columns = {name: np.asarray(given[name]) for name in COLUMNS}
    for name, column in columns.items():
        if column.dtype.kind not in "biuf" or column.shape != (columns["state"].size,):
            raise ValueError(f"`{name}` must be one number for each transition.")
    if not 0 < len(columns["state"]) <= MOST_TRANSITIONS:
        raise ValueError(f"it must have from 1 to {MOST_TRANSITIONS:,} transitions.")
    return columns


def _require(columns: dict[str, np.ndarray], sound: np.ndarray, name: str, fault: str) -> None:
    if not sound.all():
        row = {key: column[sound.argmin()] for key, column in columns.items()}
        raise ValueError(f"for state {row['state']} and action {row['action']}, the {name} {row[name]} {fault}.")


def _starts(env: Any) -> np.ndarray | None:
    if (given := getattr(env, "initial_state_distrib", None)) is None:
        return None
    starts, count = np.asarray(given), env.observation_space.n
    is_numbers = starts.dtype.kind in "biuf" and starts.shape == (count,)
    if not (is_numbers and (starts >= 0).all() and abs(starts.sum() - 1) <= _ROUNDING):
        raise ValueError(f"initial_state_distrib must be {count} chances that sum to 1.")
    return starts / starts.sum(dtype=float)


def _normalize(table: Table, states: Any, actions: Any) -> None:
    """A state in which no episode ever takes a step may be left out."""
    totals = table.expected(1.0)
    needed = np.logical_or(totals.any(0), table.starts is not None and table.starts > 0)
    needed[table.next_state[~table.terminated]] = True
    if len(faults := np.argwhere((needed & ~(np.abs(totals - 1) <= _ROUNDING)).T)):
        state, action = faults[0]
        where = f"for state {state + states.start} and action {action + actions.start}"
        raise ValueError(f"{where}, the probabilities sum to {totals[action, state]:.6g}, and not to 1.")
    table.probability /= totals.ravel()[table.pair]
