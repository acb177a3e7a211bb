"""What `rlcli check` shows of demonstrations."""

import numpy as np

from rlcli.demonstrations.episodes import Demonstrations
from rlcli.demonstrations.values import bounds
from rlcli.environments.facts import TaskFacts
from rlcli.environments.formats import Part

_LISTED = 4
_COUNTED_CHOICES = 8


def describe(demonstrations: Demonstrations, task: TaskFacts) -> list[tuple[str, str]]:
    """Rows of a label and a text."""
    lengths, returns, limit = demonstrations.lengths, demonstrations.returns, task.max_episode_steps
    too_long = int((lengths > (limit or np.inf)).sum())
    rows = [
        ("episodes", f"{len(lengths):,}, with {lengths.sum():,} steps"),
        ("lengths", _spread(lengths) + (f"; {too_long:,} over the time limit, {limit:,}" if too_long else "")),
        ("returns", "not recorded" if returns is None else _spread(returns)),
        ("endings", _endings(demonstrations)),
    ]
    for key, part in task.observations.parts.items():
        label = f"observations/{key}" if task.observations.keyed else "observations"
        rows.append((label, _ranges(demonstrations.observations[key], part)))
    rows.append(("actions", _ranges(demonstrations.actions, Part(task.actions.raw))))
    columns = "; ".join(f"{role}: {', '.join(names)}" for role, names in demonstrations.headings.items())
    return [*rows, ("columns", columns)] if columns else rows


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value + 0:.3g}"


def _span(low: float, high: float) -> str:
    return f"{_number(low)} to {_number(high)}"


def _spread(values: np.ndarray) -> str:
    if values.min() == values.max():
        return _number(values[0])
    return f"{_span(values.min(), values.max())}, mean {_number(values.mean())}"


def _endings(demonstrations: Demonstrations) -> str:
    terminated, text = demonstrations.terminated, "not recorded (see `ends`)"
    if terminated is not None:
        text = f"{terminated.sum():,} terminated, {(~terminated).sum():,} truncated"
    unfinished = (~demonstrations.has_final).sum()
    return text + (f"; {unfinished:,} with no final observation" if unfinished else "")


def _ranges(values: np.ndarray, part: Part) -> str:
    values = values.reshape(len(values), -1)
    low, high = (bound.reshape(-1) for bound in bounds(part))
    if part.kind == "Discrete" and part.raw.n <= _COUNTED_CHOICES:
        return ", ".join(f"{choice} in {(values == choice).mean():.0%}" for choice in range(low[0], high[0] + 1))
    least, most = values.min(axis=0), values.max(axis=0)
    if len(low) <= _LISTED:
        text = "; ".join(_beside(*entry) for entry in zip(least, most, low, high, strict=True))
    else:
        kind = f"{'x'.join(map(str, part.raw.shape))} {'images' if part.is_image else 'values'}"
        text = f"{kind}, {_beside(least.min(), most.max(), low.min(), high.max())}"
    return "; ".join(filter(None, (text, _outside(values, part))))


def stray_observations(demonstrations: Demonstrations, task: TaskFacts) -> list[str]:
    """Tasks do leave their own bounds, so this is no error. But it is how swapped columns and other units show."""
    found = (_outside(demonstrations.observations[key], part) for key, part in task.observations.parts.items())
    return [f"The demonstrations' observations are {text}. Check their order and units." for text in found if text]


def _outside(values: np.ndarray, part: Part) -> str:
    values = values.reshape(len(values), -1)
    least, most = values.min(axis=0), values.max(axis=0)
    with np.errstate(over="ignore"):
        # The values were rounded to this type, so the bounds are too.
        low, high = (bound.reshape(-1).astype(values.dtype) for bound in bounds(part))
    if not len(outside := np.flatnonzero((least < low) | (most > high))):
        return ""
    steps, first = ((values < low) | (values > high)).any(axis=1).sum(), outside[0]
    example = _beside(least[first], most[first], low[first], high[first])
    return f"outside the bounds in {steps:,} of {len(values):,} steps, as at [{first}]: {example}"


def _beside(least: float, most: float, low: float, high: float) -> str:
    unbounded = low < -1e30 and high > 1e30
    return f"{_span(least, most)} ({'unbounded' if unbounded else f'bounds {_span(low, high)}'})"
