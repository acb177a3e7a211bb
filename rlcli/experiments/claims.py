"""Trains recipes on several seeds, and holds the mean against each recipe's claim."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from rlcli import api
from rlcli.errors import InputError, Problem
from rlcli.recipe.loading import bundled_recipes, load_recipe
from rlcli.recipe.merging import without_claims
from rlcli.runs import folder, gate
from rlcli.runs.observer import Observer
from rlcli.runs.scores import Result, shortfalls


@dataclass(frozen=True)
class Verdict:
    recipe: str
    results: list[Result]

    def mean_return(self, scenario: str) -> float:
        return fmean(result.scenarios[scenario].return_mean for result in self.results)

    def mean_success(self, scenario: str) -> float | None:
        rates = [rate for result in self.results if (rate := result.scenarios[scenario].success_rate) is not None]
        return fmean(rates) if rates else None

    def mean_terms(self, scenario: str) -> dict[str, float]:
        terms = [result.scenarios[scenario].terms for result in self.results]
        return {name: fmean(each[name] for each in terms) for name in terms[0]}

    @property
    def shortfalls(self) -> list[str]:
        return [
            f"{name}: {text}"
            for name, score in self.results[0].scenarios.items()
            for text in shortfalls(score.expect, self.mean_return(name), self.mean_success(name), self.mean_terms(name))
        ]

    def as_json(self) -> dict[str, Any]:
        main = next(iter(self.results[0].scenarios))
        means = {"return_mean": self.mean_return(main), "success_rate": self.mean_success(main)}
        return {
            "recipe": self.recipe,
            **means,
            "shortfalls": self.shortfalls,
            "runs": [r.as_json() for r in self.results],
        }


def makes_a_claim(recipe: str) -> bool:
    document = load_recipe(recipe).document
    return without_claims(document) != document


def verify(
    recipes: Sequence[str], seeds: int, out: Path | None, trust_code: bool, observer: Observer
) -> Iterator[Verdict]:
    """With no recipes, takes every bundled one that makes a claim. Runs that `out` already holds are resumed."""
    recipes = recipes or [name for name in bundled_recipes() if makes_a_claim(name)]
    headers, problems = {}, []
    for recipe in recipes:
        try:
            headers[recipe] = gate.compile_for_training(recipe, (), trust_code, None, observer).header
            if not makes_a_claim(recipe):
                problems.append(Problem("makes no claim. Give it `evaluation: {expect: ...}`.", place=recipe))
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*problems)
    out = out or folder.new_folder("verify")
    for recipe, header in headers.items():
        results = [
            api.train(
                recipe,
                overrides={"seed": seed},
                out=out / folder.as_folder_name(header.name) / f"seed-{seed}",
                or_resume=True,
                trust_code=trust_code,
                observer=observer,
            )
            for seed in range(header.seed, header.seed + seeds)
        ]
        yield Verdict(header.name, results)
