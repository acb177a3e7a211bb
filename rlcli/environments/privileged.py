"""The part of a learner's observation that hands its critic the values that were drawn."""

import numpy as np
from gymnasium import spaces

from rlcli.environments.formats import ObservationFormat

DRAWS = "rlcli_draws"


def with_draws(own: ObservationFormat, count: int) -> ObservationFormat:
    members = [(key, part.raw) for key, part in own.parts.items()]
    return ObservationFormat(spaces.Dict([*members, (DRAWS, spaces.Box(-np.inf, np.inf, (count,)))]), own.frame_stack)
