"""Trains recipes on several seeds, and holds the mean against each recipe's claim."""

from collections.abc import Sequence
from dataclasses import replace

from rlcli.errors import InputError, Problem
from rlcli.experiments.experiment import Options, checked, run_groups
from rlcli.experiments.results import Swept
from rlcli.recipe.loading import bundled_recipes, load_recipe
from rlcli.recipe.merging import without_claims
from rlcli.runs import folder


def makes_a_claim(recipe: str) -> bool:
    document = load_recipe(recipe).document
    return without_claims(document) != document


def verify(recipes: Sequence[str], seeds: int, options: Options) -> Swept:
    """With no recipes, takes every bundled one that makes a claim. Runs that `out` already holds are resumed."""
    recipes = recipes or [name for name in bundled_recipes() if makes_a_claim(name)]
    groups = {}
    for group in checked({recipe: load_recipe(recipe) for recipe in recipes}, options):
        header = group.pipeline.header
        if not makes_a_claim(group.place):
            raise InputError(Problem("makes no claim. Give it `evaluation: {expect: ...}`.", place=group.place))
        if (place := folder.as_folder_name(header.name)) in groups:
            raise InputError(Problem(f"is also called {header.name}. Give it another `name`.", place=group.place))
        own = header.seeds or list(range(header.seed, header.seed + seeds))
        groups[place] = replace(group.with_seeds(own), place=place)
    swept = run_groups("verify", list(groups.values()), replace(options, or_resume=bool(options.out)))
    assert isinstance(swept, Swept)
    return swept
