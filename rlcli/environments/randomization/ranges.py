"""What entries can do to their parameter, and the refusal of those that could do nothing, or the impossible."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from rlcli.environments.randomization.variation import Variation
from rlcli.errors import SettingError
from rlcli.recipe.randomization import Entry

_RAREST = 10


@dataclass(frozen=True)
class Match:
    """What `check` shows of an entry. The range is that after the entries before it. Arrays have a row a label."""

    entry: Entry
    labels: list[str]
    nominal: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray


class Range:
    """The least and the greatest values of one parameter, as its entries are added in order."""

    def __init__(self, nominal: np.ndarray) -> None:
        self.lowest, self.highest = nominal.copy(), nominal.copy()

    def add(self, variation: Variation, time_limit: int | None) -> Match:
        """Raises SettingError."""
        for error in _misfits(variation, time_limit):
            raise error
        entry, rows, nominal = variation.entry, variation.rows, variation.parameter.nominal
        if entry.scale and not variation.is_neutral and not (self.lowest[rows].any() or self.highest[rows].any()):
            raise SettingError("scale", f"{entry.parameter} is 0 here, whatever it is scaled by. Use `set` or `add`.")
        corners = []
        for start, end in product((self.lowest, self.highest), (variation.sampler.low, variation.sampler.high)):
            variation.apply(corner := start.copy(), np.broadcast_to(end, (len(rows), len(end))))
            corners.append(corner)
        lowest, highest = np.min(corners, 0), np.max(corners, 0)
        _refuse_the_impossible(variation, lowest, highest)
        match = Match(entry, variation.labels, nominal[rows], lowest[rows], highest[rows])
        if entry.duration or entry.has_curriculum:
            lowest, highest = np.minimum(lowest, self.lowest), np.maximum(highest, self.highest)
        self.lowest, self.highest = lowest, highest
        return match


def _misfits(variation: Variation, time_limit: int | None) -> Iterator[SettingError]:
    entry, sampler, parameter = variation.entry, variation.sampler, variation.parameter
    key, size = entry.operation, parameter.nominal.shape[1]
    if sampler.size not in (1, size):
        hint = f" For a range, write {{uniform: {entry.draw.constant}}}." * (sampler.size == 2 and not sampler.varies)
        yield SettingError(key, f"{entry.parameter} takes one number{f', or {size}' * (size > 1)}.{hint}")
    if entry.parameter == "gravity" and sampler.size == 1 and entry.set:
        yield SettingError(key, "gravity is a vector, such as [0, 0, -9.81]. For its strength, use `scale`.")
    if parameter.whole and sampler.shape in ("constant", "choice") and not entry.scale and (sampler.table % 1).any():
        yield SettingError(key, f"{entry.parameter} takes whole numbers.")
    if entry.parameter in ("color", "sky_color") and not entry.scale and sampler.high.max() > 1:
        yield SettingError(key, "a colour runs from 0 to 1.")
    if variation.duration and variation.duration >= variation.interval:
        yield SettingError("duration", "must be shorter than the time between draws.")
    if variation.interval and not variation.duration and not sampler.varies and not variation.is_neutral:
        redrawn = entry.parameter in ("texture", "distractors")
        yield from () if redrawn else [SettingError(key, "is a constant, so drawing it again changes nothing.")]
    # A push first comes at a random moment of its interval, and so in some episodes even if that is long.
    if time_limit and variation.interval >= (_RAREST * time_limit + 1 if variation.duration else time_limit):
        key_of_interval = "every" if entry.every else "every_steps"
        yield SettingError(key_of_interval, f"is not within an episode, of {time_limit:,} steps.")
    if entry.critic and not sampler.varies and not entry.duration and not entry.has_curriculum:
        yield SettingError("critic", "a constant tells the critic nothing. Leave it out.")
    if entry.has_curriculum and entry.draw.log_uniform and np.any(np.less_equal(variation.neutral, 0)):
        yield SettingError(key, "a curriculum cannot grow a log_uniform range out of 0. Use uniform.")
    if entry.adr and not (
        sampler.varies and np.all((sampler.low <= variation.neutral) & (variation.neutral <= sampler.high))
    ):
        yield SettingError(key, "`adr` grows the range out of the neutral value, so the range must hold that.")


def _refuse_the_impossible(variation: Variation, lowest: np.ndarray, highest: np.ndarray) -> None:
    parameter, entry = variation.parameter, variation.entry
    least, most = (np.broadcast_to(bound, lowest.shape) for bound in (parameter.least, parameter.most))
    for values, wrong, rule in (
        (lowest, (lowest <= 0) & parameter.positive, "be above 0"),
        (lowest, lowest < least, "be at least {least:g}"),
        (highest, highest > most, "be at most {most:g}"),
    ):
        # A model may itself hold an odd value, which is no fault of the recipe.
        for row, column in np.argwhere(wrong & (values != parameter.nominal)):
            name = next(iter(parameter.elements[row]), "a contact pair")
            rule = rule.format(least=least[row, column], most=most[row, column])
            what = name if name == entry.parameter else f"the {entry.parameter} of {name}"
            raise SettingError(entry.operation, f"{what} could become {values[row, column]:.4g}, and must {rule}.")


def hidden_by_later(variation: Variation, later: list[Variation]) -> bool:
    rows = [
        other.rows
        for other in later
        if other.parameter is variation.parameter and other.entry.set and not other.duration
    ]
    return bool(rows) and not variation.is_neutral and bool(np.isin(variation.rows, np.concatenate(rows)).all())
