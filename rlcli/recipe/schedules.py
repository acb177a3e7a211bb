"""Values that change over a stage."""

import math
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_serializer, model_validator

from rlcli.recipe.fields import Fraction, NonNegative, Positive, Settings


class Schedule(Settings):
    """A value that follows the share of the stage that is done. Give one shape."""

    linear: tuple[NonNegative, NonNegative] | None = Field(None, description="[first, last], in a straight line.")
    exponential: tuple[Positive, Positive] | None = Field(None, description="[first, last], by a constant ratio.")
    cosine: tuple[NonNegative, NonNegative] | None = Field(None, description="[first, last], along half a cosine.")
    piecewise: list[tuple[Fraction, NonNegative]] | None = Field(
        None, min_length=2, description="[share done, value] points, joined by lines and level beyond the ends."
    )

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        if len(self._written()) != 1:
            raise ValueError("a schedule takes one of linear, exponential, cosine and piecewise.")
        if self.piecewise and any(a[0] >= b[0] for a, b in pairwise(self.piecewise)):
            raise ValueError("the first numbers of the piecewise points must rise, from 0 to 1.")
        return self

    @model_serializer
    def _written(self) -> dict[str, Any]:
        return {shape: value for shape, value in self if value is not None}

    def at(self, done: float) -> float:
        done = min(max(done, 0.0), 1.0)
        if self.exponential:
            return self.exponential[0] * (self.exponential[1] / self.exponential[0]) ** done
        if self.piecewise:
            for (start, first), (end, last) in pairwise(self.piecewise):
                if done <= end:
                    return first + (last - first) * max(done - start, 0.0) / (end - start)
            return self.piecewise[-1][1]
        first, last = self.linear or self.cosine or (0.0, 0.0)
        return first + (last - first) * (done if self.linear else (1 - math.cos(math.pi * done)) / 2)


Scheduled = Annotated[
    Annotated[NonNegative, Tag("<number>")] | Annotated[Schedule, Tag("<schedule>")],
    Discriminator(lambda value: "<schedule>" if isinstance(value, dict | Schedule) else "<number>"),
]


def value_at(setting: float | Schedule, done: float) -> float:
    """A constant's or a schedule's value, when the share `done` of the stage has passed."""
    return setting.at(done) if isinstance(setting, Schedule) else setting
