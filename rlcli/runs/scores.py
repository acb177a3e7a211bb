"""What an evaluation found, and whether it bears out the recipe's claim."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean, pstdev
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from rlcli.recipe.evaluation import Expect

if TYPE_CHECKING:
    from rlcli.runs.robustness import RobustnessMap


class LearnedScore(BaseModel):
    """What a learned reward pays for the same episodes."""

    returns: list[float]
    # With the task's own reward, over the steps. None if either is constant.
    correlation: float | None


class Score(BaseModel):
    """One scenario's episodes."""

    returns: list[float]
    lengths: list[int]
    # None for a task that reports no success.
    success_rate: float | None
    # Episodes cut at the cap, and episodes ended because the physics diverged.
    capped: int
    unstable: int
    expect: Expect | None
    learned: LearnedScore | None = None
    # Each term that the task reports, as a mean over the steps. A declared reward's are without their weights.
    terms: dict[str, float] = {}
    # For a stage's final policy in the training environment: the mean of the stage's `return_mean` in metrics.csv.
    training_return: float | None = None

    @property
    def return_mean(self) -> float:
        return fmean(self.returns)

    @property
    def return_std(self) -> float:
        return pstdev(self.returns)

    def shortfalls(self) -> list[str]:
        return _shortfalls([self])

    def summary(self) -> dict[str, Any]:
        return {
            "return_mean": self.return_mean,
            "return_std": self.return_std,
            "episodes": len(self.returns),
            "length_mean": fmean(self.lengths),
            "success_rate": self.success_rate,
            "capped": self.capped,
            "unstable": self.unstable,
            **{f"terms/{name}": mean for name, mean in self.terms.items()},
        } | (
            {"learned_return_mean": fmean(self.learned.returns), "reward_correlation": self.learned.correlation}
            if self.learned
            else {}
        )

    def as_json(self) -> dict[str, Any]:
        claim = (
            {"expect": self.expect.model_dump(exclude_none=True), "met": not self.shortfalls()} if self.expect else {}
        )
        return self.summary() | self.model_dump(include={"returns", "lengths", "training_return"}) | claim


def _shortfalls(scores: Sequence[Score]) -> list[str]:
    expect, return_mean, success_rate = scores[0].expect, fmean(s.return_mean for s in scores), mean_success(scores)
    bounds = (expect and expect.at_most) or {}
    terms = {name: fmean(score.terms[name] for score in scores) for name in bounds}
    found = [f"{name} is {terms[name]:.3g}, above {most:g}" for name, most in bounds.items() if terms[name] > most]
    if expect and expect.mean_return is not None and return_mean < expect.mean_return:
        found.append(f"the mean return is {return_mean:,.1f}, below the expected {expect.mean_return:,g}")
    if expect and expect.training_return is not None:
        if (trained := mean_training_return(scores)) is None:
            found.append("a training return is expected, and no episode ended in training")
        elif trained < expect.training_return:
            found.append(f"the training return is {trained:,.1f}, below the expected {expect.training_return:,g}")
    if expect and expect.success_rate is not None:
        if success_rate is None:
            found.append("a success rate is expected, and the task's `info` has no `is_success` or `success`")
        elif success_rate < expect.success_rate - 1e-12:
            found.append(f"the success rate is {success_rate:.1%}, below the expected {expect.success_rate:.1%}")
    return found


def shortfalls_of_the_mean(results: Sequence["Result"]) -> list[str]:
    """Each claim, of any stage and scenario, that the mean of one recipe's runs does not meet."""
    first = results[0]
    claimed = [
        (f"stage {stage}: ", [result.earlier[stage][name] for result in results])
        for stage, scenarios in first.earlier.items()
        for name in scenarios
    ]
    several = len(first.scenarios) > 1
    claimed += [(f"{name}: " * several, [result.scenarios[name] for result in results]) for name in first.scenarios]
    return [where + text for where, scores in claimed for text in _shortfalls(scores)]


def mean_success(scores: Sequence[Score]) -> float | None:
    rates = [score.success_rate for score in scores if score.success_rate is not None]
    return fmean(rates) if rates else None


def mean_training_return(scores: Sequence[Score]) -> float | None:
    returns = [score.training_return for score in scores if score.training_return is not None]
    return fmean(returns) if returns else None


@dataclass(frozen=True)
class Result:
    """What `train` and `evaluate` return. The plain attributes are those of the first scenario."""

    run: Path
    stage: str
    steps: int
    scenarios: dict[str, Score]
    # False if training it again may give other numbers: it has asynchronous workers, or a resume began new episodes.
    exact: bool
    # The scenarios of each earlier stage.
    earlier: dict[str, dict[str, Score]] = field(default_factory=dict)
    map: "RobustnessMap | None" = None
    # After a planner's training: the episodes that the run has played, other than to evaluate or to demonstrate.
    trials: int | None = None

    @property
    def score(self) -> Score:
        return next(iter(self.scenarios.values()))

    @property
    def returns(self) -> list[float]:
        return self.score.returns

    @property
    def episodes(self) -> int:
        return len(self.returns)

    @property
    def return_mean(self) -> float:
        return self.score.return_mean

    @property
    def return_std(self) -> float:
        return self.score.return_std

    @property
    def success_rate(self) -> float | None:
        return self.score.success_rate

    @property
    def training_return(self) -> float | None:
        return self.score.training_return

    @property
    def shortfalls(self) -> list[str]:
        """Each claim that was not met."""
        return shortfalls_of_the_mean([self])

    def without_claims(self) -> "Result":
        def unclaimed(scores: dict[str, Score]) -> dict[str, Score]:
            return {name: score.model_copy(update={"expect": None}) for name, score in scores.items()}

        earlier = {stage: unclaimed(scores) for stage, scores in self.earlier.items()}
        return replace(self, scenarios=unclaimed(self.scenarios), earlier=earlier)

    def as_json(self) -> dict[str, Any]:
        return (
            {"run": str(self.run), "stage": self.stage, "steps": self.steps}
            | self.score.as_json()
            | {"scenarios": {name: score.as_json() for name, score in self.scenarios.items()}}
            | {"exact": self.exact, "shortfalls": self.shortfalls}
            | ({} if self.trials is None else {"trials": self.trials})
            | ({"map": self.map.as_json()} if self.map else {})
        )
