"""Values as a first recipe writes them."""

import json
from typing import Any

import mujoco

from rlcli.errors import SettingError


def rounded(value: Any, digits: int = 2) -> float:
    return float(f"{value:.{digits}g}") + 0


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def term(name: str, weight: float, expression: str) -> str:
    return f"    {name}: {{weight: {rounded(weight):g}, expression: {quoted(expression)}}}"


def name_of(model: mujoco.MjModel, body: int) -> str:
    if not (name := model.body(body).name):
        raise SettingError("model", f"body number {body} needs a name, for a recipe to refer to it.")
    return name
