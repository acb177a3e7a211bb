"""Feature matching: each round pays for what the teacher does more of than the policies so far."""

from typing import Any

import numpy as np

from rlcli.plugin.learning import RewardSetup, Verdict, Visits
from rlcli_plugins.inverse.geometry import counted, distances, nearest_mixture, unit_weights
from rlcli_plugins.inverse.linear import LinearModel

# Of the largest share.
_NEGLIGIBLE_SHARE = 1e-3
# A margin below this part of the closest policy's distance is the solver's rounding, and points nowhere.
_ROUNDING = 1e-6


class ApprenticeshipModel(LinearModel):
    def __init__(self, setup: RewardSetup) -> None:
        super().__init__(setup)
        self.teacher, self.only_shortfalls = self.teachers_features(), self.settings.least_weight is not None
        # A row for each round: the weights that it paid by, and its policy's gap.
        self.tried, self.gaps = np.zeros((2, 0, self.features.count))
        # The gap of the mixture from which the weights were found.
        self.remaining = self.teacher
        first = np.ones_like(self.teacher) if self.only_shortfalls or not self.teacher.any() else self.teacher
        self.weights = unit_weights(first, None)
        self.save_weights(self.weights)

    def judge(self, visits: Visits) -> Verdict:
        settings, one_sided = self.settings, self.only_shortfalls
        gap = self.teacher - self.features.totals(*visits(settings.gamma, settings.episodes)) / self.episode_length
        self.tried, self.gaps = np.vstack([self.tried, self.weights]), np.vstack([self.gaps, gap])
        shares, own = nearest_mixture(self.gaps, one_sided), distances(self.gaps, one_sided)
        if settings.method == "projection" and len(own) > 1:
            ends = np.array([self.remaining, gap])
            self.remaining = nearest_mixture(ends, one_sided) @ ends
        else:
            self.remaining = shares @ self.gaps
        margin, closest = float(distances(self.remaining, one_sided)), int(own.argmin())
        # The same policy twice leaves the weights as they were.
        is_stuck = settings.is_planned and len(own) > 1 and np.array_equal(gap, self.gaps[-2])
        if not (finished := is_stuck or bool(margin <= max(settings.tolerance, _ROUNDING * own[closest]))):
            self.weights = unit_weights(counted(self.remaining, one_sided), settings.least_weight)

        kept = shares >= _NEGLIGIBLE_SHARE * shares.max()
        shares = shares * kept if settings.keep == "mixture" else np.eye(1, len(own), closest)[0]
        shares /= shares.sum()
        self.figures = {
            "round": len(own),
            "margin": margin,
            "distance": float(distances(shares @ self.gaps, one_sided)),
            "round_distance": float(own[-1]),
            "members": int(np.count_nonzero(shares)),
        }
        self.save_weights(self.tried[closest])
        return Verdict(shares, closest, finished)

    def state(self) -> dict[str, Any]:
        return {"weights": self.weights, "tried": self.tried, "gaps": self.gaps, "remaining": self.remaining}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
