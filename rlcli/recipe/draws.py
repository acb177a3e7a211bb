"""A constant, or a distribution to draw from."""

from collections.abc import Callable
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_serializer, model_validator

from rlcli.recipe.fields import Settings

PATTERNS = ("flat", "gradient", "checker", "noise")
SHAPES = ("constant", "uniform", "log_uniform", "normal", "choice")
# A normal draw is cut off here, so that every draw has a range that can be checked.
DEVIATIONS = 3
_LARGEST = 1e12


def _value(written: Any) -> Any:
    if isinstance(written, str) and written.lower() in PATTERNS:
        return written.lower()
    numbers = written if isinstance(written, list) else [written]
    if not numbers or any(type(number) not in (int, float) or not abs(number) <= _LARGEST for number in numbers):
        raise ValueError(f"must be a number up to 1e12, a list of them, or a texture's pattern, not {written!r}.")
    return written


# Checked ahead of the union, so that a mistake is one error and not one for each of its branches.
Value = Annotated[float | list[float] | str, BeforeValidator(_value)]


class Draw(Settings):
    """Give one of these, or a bare constant. Each value is a number, or a list for a vector."""

    constant: Value | None = Field(None, description="Always this.")
    uniform: tuple[Value, Value] | None = Field(None, description="[low, high].")
    log_uniform: tuple[Value, Value] | None = Field(None, description="[low, high], uniform in the logarithm.")
    normal: tuple[Value, Value] | None = Field(
        None, description=f"[mean, standard deviation], cut off at {DEVIATIONS} deviations."
    )
    choice: list[Value] | None = Field(None, min_length=1, description="One of these, each as likely.")

    short_form = ("number", "array", "string")

    @classmethod
    def expand(cls, written: Any) -> Any:
        return written if isinstance(written, dict | Draw) else {"constant": written}

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if sum(getattr(self, shape) is not None for shape in SHAPES) != 1:
            raise ValueError("give a constant, or one of uniform, log_uniform, normal and choice.")
        if self.has_patterns and (self.shape not in ("constant", "choice") or set(map(type, self.values)) != {str}):
            raise ValueError("patterns stand alone, or in a `choice` of patterns.")
        if len({len(value) for value in self.values if isinstance(value, list)}) > 1:
            raise ValueError("its lists must be equally long.")
        first, last = self.table()[[0, -1]]
        if self.normal and (last < 0).any():
            raise ValueError("a standard deviation cannot be negative.")
        if (self.uniform or self.log_uniform) and (first > last).any():
            raise ValueError("the low end comes first, as [low, high].")
        if self.log_uniform and (first <= 0).any():
            raise ValueError("log_uniform needs ends above 0.")
        return self

    @model_serializer
    def _written(self) -> Any:
        given = {key: value for key, value in self if value is not None}
        return self.constant if list(given) == ["constant"] else given

    @property
    def shape(self) -> str:
        return next(shape for shape in SHAPES if getattr(self, shape) is not None)

    @property
    def values(self) -> list[Any]:
        return [self.constant] if self.constant is not None else list(getattr(self, self.shape))

    @property
    def has_patterns(self) -> bool:
        return any(isinstance(value, str) for value in self.values)

    def table(self) -> np.ndarray:
        """A row for each value. A pattern stands as its number."""
        numbers = [PATTERNS.index(value) if isinstance(value, str) else value for value in self.values]
        return np.array(np.broadcast_arrays(*map(np.atleast_1d, numbers)), float)

    def __str__(self) -> str:
        values = ", ".join(f"{value:g}" if isinstance(value, float) else str(value) for value in self.values)
        return values if self.constant is not None else f"{self.shape} [{values}]"


class Sampler:
    def __init__(self, draw: Draw) -> None:
        self.shape, self.table = draw.shape, draw.table()
        self.size = self.table.shape[1]
        self.low, self.high = self.table.min(0), self.table.max(0)
        if draw.normal:
            mean, deviation = self.table
            self.low, self.high = mean - DEVIATIONS * deviation, mean + DEVIATIONS * deviation
        self.varies = bool((self.low != self.high).any())
        self.is_even = self.shape in ("uniform", "log_uniform")
        self.scaled: Callable[[Any], Any] = np.log if draw.log_uniform else np.asarray

    def between(self, first: Any, last: Any, share: Any) -> Any:
        return first * (last / first) ** share if self.shape == "log_uniform" else first + (last - first) * share

    def sample(self, random: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        if not self.varies:
            return np.full(shape, self.low)
        if self.is_even:
            return self.between(self.low, self.high, random.random(shape))
        if self.shape == "choice":
            if self.size > 1:
                return self.table[random.integers(len(self.table), size=shape[0])]
            return self.table[random.integers(len(self.table), size=shape), 0]
        deviates = random.standard_normal(shape)
        while (far := np.abs(deviates) > DEVIATIONS).any():
            deviates[far] = random.standard_normal(far.sum())
        return self.table[0] + self.table[1] * deviates


def pattern_name(number: float) -> str:
    return PATTERNS[int(number)] if number >= 0 else "the model's"
