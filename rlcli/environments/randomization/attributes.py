"""Varies the numbers that a task keeps in its attributes."""

import re
from typing import Any

import numpy as np

from rlcli.environments.randomization import task_source
from rlcli.environments.randomization.parameter import Parameter, Rows
from rlcli.errors import SettingError

_MOST_ENTRIES = 1000
_MUST_BE_POSITIVE = re.compile(r".*(mass|length|radius|inertia|frame_skip).*|m|l|dt|tau", re.IGNORECASE)


def _numbers_of(task: Any) -> dict[str, Any]:
    names = dict.fromkeys([*vars(task), *(name for kind in type(task).__mro__ for name in vars(kind))])
    found = {}
    for name in names:
        own = getattr(type(task), name, None)
        if name.startswith(("__", "_np_random")) or (hasattr(own, "__get__") and not getattr(own, "fset", None)):
            continue
        value: Any = getattr(task, name, None)
        if task_source.is_numeric(value) and 0 < np.size(value) <= _MOST_ENTRIES:
            found[name] = value
    return found


def _like(nominal: Any, values: np.ndarray) -> Any:
    if isinstance(nominal, np.ndarray | list | tuple):
        shaped = values.reshape(np.shape(nominal))
        return shaped.astype(nominal.dtype) if isinstance(nominal, np.ndarray) else type(nominal)(shaped.tolist())
    # A whole number stays one where it can, since it may be a count.
    return int(values[0]) if isinstance(nominal, int | np.integer) and values[0] % 1 == 0 else float(values[0])


def attributes(task: Any) -> Parameter:
    """`task` is unwrapped, so that a value reaches the dynamics."""
    numbers = _numbers_of(task)
    owners = np.array([name for name, value in numbers.items() for _ in range(np.size(value))], str)
    elements = [
        (f"{name}[{n}]", name) if np.ndim(value) else (name,)
        for name, value in numbers.items()
        for n in range(np.size(value))
    ]
    nominal = np.concatenate([[], *(np.ravel(value) for value in numbers.values())])
    varied: dict[str, np.ndarray] = {}
    derived: list[task_source.Derived] = []

    def prepare(rows: Rows, _: np.ndarray) -> None:
        names = list(dict.fromkeys(owners[rows].tolist()))
        varied.update({name: owners == name for name in names})
        derived[:] = task_source.derived_from(task, set(varied))
        for name in names:
            reached = [name, *(each.name for each in task_source.derived_from(task, {name}))]
            if obstacle := task_source.obstacle(type(task), reached):
                raise SettingError("names", f"{name} could have no effect: {obstacle}")

    def write(values: np.ndarray) -> None:
        for name, rows in varied.items():
            setattr(task, name, _like(numbers[name], values[rows, 0]))
        for each in derived:
            setattr(task, each.name, each.compute())

    positive = np.array([bool(_MUST_BE_POSITIVE.fullmatch(name)) for name in owners], bool) & (nominal > 0)
    return Parameter("numeric attribute", elements, nominal, write, positive=positive[:, None], prepare=prepare)
