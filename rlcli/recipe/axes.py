"""An axis of a robustness map, as `--map` writes it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlcli.errors import InputError, Problem

MOST_VALUES, _USUAL_COUNT = 50, 5
_FORM = re.compile(r"([\w-]+)(?::(.+?))?(?:\.(set|scale|add))?=(.+)", re.IGNORECASE)
# Their nominal value is 0, which scaling would leave as it is.
_SET_BY_DEFAULT = ("observation_", "action_", "pixel_", "distractors")


@dataclass(frozen=True)
class Axis:
    parameter: str
    name: str | None
    operation: str
    values: list[float]

    def entry(self, value: float) -> dict[str, Any]:
        return {"parameter": self.parameter, self.operation: value} | ({"names": [self.name]} if self.name else {})

    def __str__(self) -> str:
        return f"{self.parameter}{f' of {self.name}' if self.name else ''}, {self.operation}"


def parse_axes(texts: Sequence[str]) -> list[Axis]:
    if len(texts := [texts] if isinstance(texts, str) else texts) > 2:
        raise InputError(Problem("a map has one or two axes.", place="--map"))
    return [_axis(text) for text in texts]


def _axis(text: str) -> Axis:
    try:
        if not (parts := _FORM.fullmatch(text.strip())):
            raise ValueError
        parameter, name, operation, written = parts.groups()
        values = _values(written)
    except ValueError:
        forms = "body_mass=0.5:2:7 (first:last:count), friction:floor.set=0.2,0.5,1 or attribute:length=0.5:2"
        raise InputError(
            Problem(f"{text!r} is not such as {forms}, with up to {MOST_VALUES} values.", place="--map")
        ) from None
    usual = "set" if parameter.lower().startswith(_SET_BY_DEFAULT) else "scale"
    return Axis(parameter.lower(), name, (operation or usual).lower(), values)


def _values(written: str) -> list[float]:
    if ":" in written:
        first, last, count = (written + f":{_USUAL_COUNT}" * (written.count(":") == 1)).split(":")
        if not 2 <= int(count) <= MOST_VALUES:
            raise ValueError
        values = np.linspace(float(first), float(last), int(count)).tolist()
    else:
        values = [float(value) for value in written.split(",")]
    if len(values) > MOST_VALUES:
        raise ValueError
    return [float(f"{value:.12g}") for value in values]
