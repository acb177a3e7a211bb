"""A scripted pilot, with a slow reaction, unsteady hands and, if asked, a poor sense of time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlcli.tasks import attitude
from rlcli.tasks.helicopter_model import ATTITUDE, COURSES, GRAVITY, POSITION, RATES, VELOCITY, targets
from rlcli.tasks.offers import Script
from rlcli.tasks.tracking import CLOCK, STEP_SECONDS

# What the pilot has learned of the helicopter: the stick for a steady rate of turn, and for a unit of thrust.
_STICK_FOR_RATE, _STICK_FOR_THRUST, _TRIM = np.array([0.26, -0.33, 0.17]), 1 / 27.5, np.array([0.006, 0, 0.009, 0.044])
_TRIMMING, _STIFFNESS, _DAMPING, _TURNING, _RATE_FEEDBACK, _MOST_CORRECTION = 0.5, 3.0, 1.8, 5.0, 1.0, 6.0
_TREMOR_KEPT, _WARP_RATES = 0.8, np.array([0.3, 0.55])


@dataclass(frozen=True)
class Pilot(Script):
    course: str
    # The deviation of the noise on each stick.
    tremor: float = 0.04
    # The largest share by which the pilot's pace is off.
    warp: float = 0.0

    # The sticks that were chosen a step ago, their noise, the phases of the pace, the pilot's own clock, and the lean
    # against the wind.
    memory_size = 14

    def __post_init__(self) -> None:
        if self.course not in COURSES:
            raise ValueError(f"course must be one of {', '.join(COURSES)}.")
        if not (0 <= self.tremor <= 1 and 0 <= self.warp <= 0.9):
            raise ValueError("tremor must be from 0 to 1, and warp from 0 to 0.9.")

    def act(self, observation: Any, memory: np.ndarray) -> np.ndarray:
        chosen, tremor, phases, clock, trimming = np.split(memory, [4, 8, 10, 11])
        if not clock[0]:
            chosen[:], phases[:] = observation[13:17], np.random.uniform(0, 2 * np.pi, 2)
        pace = 1 + self.warp * np.sin(_WARP_RATES * observation[-1] + phases).mean()
        tremor[:] = _TREMOR_KEPT * tremor + np.sqrt(1 - _TREMOR_KEPT**2) * self.tremor * np.random.normal(size=4)
        action = chosen + tremor
        chosen[:] = self._sticks(observation[:13], clock[0], pace, trimming)
        clock += pace * STEP_SECONDS
        return action

    def _aim(self, seconds: float) -> np.ndarray:
        index, share = divmod(min(seconds / STEP_SECONDS, len(CLOCK) - 2), 1)
        return targets(self.course)[:, int(index) : int(index) + 2] @ [1 - share, share]

    def _sticks(self, body: np.ndarray, seconds: float, pace: float, trimming: np.ndarray) -> np.ndarray:
        aim, soon = self._aim(seconds), self._aim(seconds + 0.2)
        axes, wanted = (attitude.matrices(state[ATTITUDE, None])[..., 0] for state in (body, aim))
        trimming += _TRIMMING * STEP_SECONDS * (aim - body)[POSITION].clip(-1, 1)
        correction = trimming + _STIFFNESS * (aim - body)[POSITION] + _DAMPING * (pace * aim - body)[VELOCITY]
        correction *= min(1, _MOST_CORRECTION / (np.linalg.norm(correction) + 1e-9))
        change = (soon - aim)[VELOCITY] / 0.2
        force = pace * pace * change + correction - GRAVITY[:, 0]
        # Leaning moves the helicopter in proportion to its thrust, which is negative upside down.
        thrust, across = -force @ wanted[:, 2], (correction + (pace * pace - 1) * change) @ wanted
        lean = np.array([across[1], -across[0], 0]) * thrust / (thrust * thrust + 20)
        leaning = attitude.turned(aim[ATTITUDE, None], lean[:, None])
        rates = pace * soon[RATES] + _TURNING * attitude.turn_between(body[ATTITUDE, None], leaning)[:, 0]
        # While it tumbles, the rotor points up or down only half of the time.
        tumbling = min(abs(soon[RATES][1]), 1) * (self.course == "flip")
        collective = -(1 + tumbling) * force @ axes[:, 2] * _STICK_FOR_THRUST
        return _TRIM + np.append(_STICK_FOR_RATE * (rates + _RATE_FEEDBACK * (rates - body[RATES])), collective)
