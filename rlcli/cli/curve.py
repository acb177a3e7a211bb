"""A small chart of the training return, in block characters."""

from statistics import fmean

_BLOCKS = " ▁▂▃▄▅▆▇█"
_HEIGHT, _WIDTH = 5, 56


class Curve:
    def __init__(self) -> None:
        self.values: list[float] = []

    def add(self, value: float) -> None:
        self.values.append(value)

    def lines(self) -> list[str]:
        count = len(self.values)
        if count < 2:
            return []
        width = min(count, _WIDTH)
        columns = [fmean(self.values[n * count // width : (n + 1) * count // width]) for n in range(width)]
        low, high = min(columns), max(columns)
        eighths = [1 + round((value - low) / (high - low or 1) * (8 * _HEIGHT - 1)) for value in columns]
        labels = {_HEIGHT - 1: f"{high:,.5g}", 0: f"{low:,.5g}"}
        return [
            f"{labels.get(row, ''):>9} │" + "".join(_BLOCKS[min(max(level - 8 * row, 0), 8)] for level in eighths)
            for row in reversed(range(_HEIGHT))
        ]
