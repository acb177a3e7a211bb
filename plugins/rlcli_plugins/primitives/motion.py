"""The primitive's equations, and their fit. Time is a share of the duration, and velocities are per duration.

A critically damped spring is drawn towards g - x (g - y0) + x f, where the phase x falls from 1 and f mixes the
weights. As in Hoffmann et al. (2009), g - y0 does not multiply f, which it would erase where the goal is the start.
"""

from dataclasses import dataclass
from math import log
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

# The phase is 0.001 when the duration is over. A moved goal is then missed by half a percent of the move.
_PHASE_DECAY = log(1000)
# Keeps the weights smooth where a short demonstration leaves them open.
_SMOOTHING = 1e-6


class Movement(NamedTuple):
    """A demonstration: a row for each instant, and the velocity at the first."""

    positions: np.ndarray
    first_velocity: np.ndarray


@dataclass(frozen=True)
class Equations:
    bases: int
    alpha: float

    def centres(self) -> Tensor:
        return torch.arange(self.bases) / (self.bases - 1)

    @staticmethod
    def phase(time: Tensor) -> Tensor:
        return torch.exp(-_PHASE_DECAY * time)

    def shares(self, time: Tensor) -> Tensor:
        """Of each basis, at a column of times."""
        return torch.softmax(-2 * ((time.clamp(max=1) - self.centres()) * (self.bases - 1)) ** 2, -1)

    def advance(self, position: Tensor, velocity: Tensor, anchor: Tensor, step: Tensor) -> tuple[Tensor, Tensor]:
        """The spring's exact solution, and so stable for a step of any length."""
        rate, stretch = self.alpha / 2, position - anchor
        drift, decay = (velocity + rate * stretch) * step, torch.exp(-rate * step)
        return anchor + (stretch + drift) * decay, (velocity - rate * drift) * decay

    def _responses(self, movement: Movement) -> tuple[Tensor, Tensor]:
        """What each weight adds to the path, and what the path lacks with no weights."""
        path = torch.from_numpy(movement.positions)
        step = torch.tensor(1 / (len(path) - 1), dtype=path.dtype)
        times = step * (torch.arange(len(path) - 1)[:, None] + 0.5)
        phases, blank = self.phase(times), torch.zeros(self.bases)
        anchors = torch.hstack([phases * self.shares(times), path[-1] - phases * (path[-1] - path[0])])
        position = torch.hstack([blank, path[0]])
        velocity, rows = torch.hstack([blank, torch.from_numpy(movement.first_velocity)]), []
        for anchor in anchors:
            position, velocity = self.advance(position, velocity, anchor, step)
            rows.append(position)
        responses = torch.stack(rows)
        return responses[:, : self.bases], path[1:] - responses[:, self.bases :]

    def fit(self, movements: list[Movement]) -> tuple[Tensor, float]:
        """The weights, and the root mean square distance that is left.

        The path is linear in the weights, so least squares fits it directly, and no noise is differentiated.
        """
        effects, lacking = (torch.vstack(parts).numpy() for parts in zip(*map(self._responses, movements), strict=True))
        roughness = np.sqrt(_SMOOTHING * len(effects)) * np.diff(np.diag(self.phase(self.centres())), axis=0)
        wanted = np.vstack([lacking, np.zeros((len(roughness), lacking.shape[1]))])
        weights = np.linalg.lstsq(np.vstack([effects, roughness]), wanted, rcond=None)[0]
        return torch.from_numpy(weights), float(np.sqrt(np.square(effects @ weights - lacking).sum(1).mean()))
