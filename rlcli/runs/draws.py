"""The values that were drawn in each episode of an evaluation, as a CSV file."""

import csv
from pathlib import Path
from typing import Any

from rlcli import files
from rlcli.runs.scores import Score


def write_draws(path: Path, scores: dict[str, Score], draws: dict[str, list[Any]]) -> None:
    """There is a row for each episode's start, and for each later step before which something was drawn."""
    rows = [
        {"scenario": name, "episode": number, "return": score.returns[number], "length": score.lengths[number]}
        | {"step": step, **values}
        for name, score in scores.items()
        for number, episode in enumerate(draws[name])
        for step, values in episode
    ]
    with files.replacing(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
        writer.writeheader()
        writer.writerows(rows)
