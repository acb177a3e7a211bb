"""Shows what `randomization` matched, and a robustness map."""

import re
from typing import TYPE_CHECKING, Any

from rich.text import Text

from rlcli.cli.output import console, plain, say

if TYPE_CHECKING:
    from rlcli.environments.randomization.ranges import Match
    from rlcli.runs.robustness import RobustnessMap

_DARKEST, _BRIGHTEST = (60, 20, 90), (250, 230, 40)


def _numbers(values: Any) -> str:
    shown = [f"{value + 0:.4g}" for value in values]
    return shown[0] if len(shown) == 1 else f"[{', '.join(shown)}]"


def _listed(labels: list[str]) -> str:
    """Numbered elements that follow one another are written as a slice."""
    runs: list[list[Any]] = []
    for label in labels:
        name, number = found.groups() if (found := re.fullmatch(r"(.*)\[(\d+)\]", label)) else (label, None)
        if number and runs and runs[-1][0] == name and runs[-1][2] == int(number):
            runs[-1][2:] = int(number) + 1, f"{name}[{runs[-1][1]}:{int(number) + 1}]"
        else:
            runs.append([name, number, number and int(number) + 1, label])
    return ", ".join(run[3] for run in runs)


def match_rows(match: "Match") -> list[tuple[str, str]]:
    """The entry, and then its elements. Those with the same values share a row."""
    entry = match.entry
    notes: list[Any] = [f"{entry.operation} {entry.draw}", entry.every and f"every {entry.every:g} s"]
    notes += [entry.every_steps and f"every {entry.every_steps} steps", entry.duration and f"for {entry.duration:g} s"]
    notes += [entry.adr and "widened by ADR", entry.width is not None and "on a schedule"]
    notes += [entry.critic and "told to the critic"]
    labels: dict[str, list[str]] = {}
    for label, *values in zip(match.labels, match.nominal, match.lowest, match.highest, strict=True):
        nominal, lowest, highest = map(_numbers, values)
        span = lowest if lowest == highest else f"{lowest} to {highest}"
        labels.setdefault("" if entry.draw.has_patterns else f": nominal {nominal}, drawn {span}", []).append(label)
    rows = [("", f"  {_listed(names)}{values}") for values, names in labels.items()]
    return [(f"  {entry.parameter}", ", ".join(note for note in notes if isinstance(note, str))), *rows]


def match_as_json(match: "Match") -> dict[str, Any]:
    ranges = {key: getattr(match, key).tolist() for key in ("nominal", "lowest", "highest")}
    return {"parameter": match.entry.parameter, "elements": match.labels, **ranges}


def show_map(found: "RobustnessMap") -> None:
    from rlcli.runs.robustness import short

    *down, across = found.axes
    means = found.return_mean.reshape(-1, len(across.values))
    labels = [f"{value:.4g}" for value in down[0].values] if down else [""]
    headings = [f"{value:.4g}" for value in across.values]
    width, margin = 2 + max(map(len, [*headings, *map(short, means.flat)])), 2 + max(map(len, labels))
    say("\nMean return" + (f". Down: {down[0]}" if down else "") + f". Across: {across}", "bold")
    say(" " * (margin + 1) + "".join(f"{heading} ".rjust(width) for heading in headings), "bold")
    for label, row in zip(labels, means, strict=True):
        line = Text.assemble(plain(f"{label:>{margin}} ", "bold"))
        for value in row:
            share = (value - means.min()) / (means.max() - means.min() or 1)
            red, green, blue = (round(a + (b - a) * share) for a, b in zip(_DARKEST, _BRIGHTEST, strict=True))
            style = f"{'#000000' if share > 0.5 else '#ffffff'} on rgb({red},{green},{blue})"
            line.append(f"{short(value)} ".rjust(width), style)
        console().print(line, soft_wrap=True)
    if found.unstable:
        say(f"MuJoCo went unstable in {found.unstable} of the map's episodes, which were cut there.", "yellow")
