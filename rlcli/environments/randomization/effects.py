"""Bias, noise, masking and delay, each on one array at a time."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from operator import call
from typing import Any

import numpy as np

# Noise is drawn for several steps at once, since the call costs more than this many numbers do.
_DRAWN_AT_ONCE = 512
Random = Callable[[], np.random.Generator]


class Effect:
    """Changes one array, by an `amount` for each of its entries or one for all."""

    # Whether it gives other values than it was given.
    alters = True

    def __init__(self, random: Random, greatest: float) -> None:
        self.random, self.amount = random, np.zeros(1)

    def set(self, amount: np.ndarray) -> None:
        self.amount = amount

    def forget(self) -> None:
        """An episode begins."""

    def __call__(self, value: Any) -> Any:
        return value + self.amount

    @staticmethod
    def on_each(effects: Sequence[Any], values: np.ndarray) -> np.ndarray:
        """Each copy's own effect on its row."""
        return np.array(list(map(call, effects, values)))


class _Drawing(Effect):
    def draw(self, amount: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        raise NotImplementedError

    @staticmethod
    def apply(value: Any, drawn: np.ndarray) -> Any:
        raise NotImplementedError

    def set(self, amount: np.ndarray) -> None:
        self._drawn = self._draws(amount.astype(np.float32))

    def _draws(self, amount: np.ndarray) -> Iterator[np.ndarray]:
        while True:
            yield from self.draw(amount, (_DRAWN_AT_ONCE // amount.size + 1, *amount.shape))

    def __call__(self, value: Any) -> Any:
        return self.apply(value, next(self._drawn))

    @staticmethod
    def on_each(effects: Sequence[Any], values: np.ndarray) -> np.ndarray:
        return effects[0].apply(values, np.array([next(effect._drawn) for effect in effects]))


class Noise(_Drawing):
    def draw(self, amount: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        return amount * self.random().standard_normal(shape, np.float32)

    @staticmethod
    def apply(value: Any, drawn: np.ndarray) -> Any:
        return value + drawn


class PixelNoise(Effect):
    def __call__(self, value: Any) -> Any:
        noise = self.random().standard_normal(value.shape, np.float32) * np.float32(255 * self.amount)
        return (value + noise).clip(0, 255).round()


class Mask(_Drawing):
    def draw(self, amount: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        return self.random().random(shape) < amount

    @staticmethod
    def apply(value: Any, drawn: np.ndarray) -> Any:
        return np.where(drawn, 0, value)


class Delay(Effect):
    """Until the first value arrives it gives `waiting`, or else that first value."""

    waiting: Any = None
    alters = False

    def __init__(self, random: Random, greatest: float) -> None:
        super().__init__(random, greatest)
        self.past: deque[Any] = deque(maxlen=round(greatest) + 1)

    def set(self, amount: np.ndarray) -> None:
        self.steps, *others = sorted({int(steps) for steps in amount.flat})
        self.others = [(steps, amount == steps) for steps in others]

    def forget(self) -> None:
        self.past.clear()

    def __call__(self, value: Any) -> Any:
        return self._after(value.copy() if isinstance(value, np.ndarray) else value)

    @staticmethod
    def on_each(effects: Sequence[Any], values: np.ndarray) -> np.ndarray:
        return np.array(list(map(Delay._after, effects, values.copy())))

    def _after(self, value: Any) -> Any:
        past = self.past
        past.appendleft(value)
        if len(past) == 1:
            past.extend([past[0] if self.waiting is None else self.waiting] * (past.maxlen - 1))  # type: ignore[operator]
        value = past[self.steps]
        for steps, entries in self.others:
            value = np.where(entries, past[steps], value)
        return value
