"""Checks a sweep, and runs it."""

from typing import Any

from rlcli.compiler.pipeline import Pipeline
from rlcli.errors import InputError, Problem
from rlcli.experiments.experiment import Group, Options, checked, compiled, experiment, run_groups
from rlcli.experiments.points import Points, is_sweep, points_of, with_settings
from rlcli.experiments.results import Results, Swept
from rlcli.recipe.loading import LoadedRecipe, Overrides, RecipeSource, load_recipe
from rlcli.recipe.sweep import MOST_RUNS
from rlcli.runs import gate
from rlcli.runs.scores import Result


def recipes_to_check(points: Points) -> dict[str, LoadedRecipe]:
    """Each combination. With a search, it is tried at each end and choice of the space."""
    if not (search := points.sweep.search):
        return points.recipes
    written, ends = points.written["search"]["space"], {key: space.extremes for key, space in search.space.items()}
    return {
        f"{place} {turn}": with_settings(loaded, {key: own[turn % len(own)] for key, own in ends.items()}, written)
        for place, loaded in points.recipes.items()
        for turn in range(max(map(len, ends.values())))
    }


def check_with_sweep(source: RecipeSource, overrides: Overrides, trust_code: bool) -> tuple[Pipeline, dict[str, Any]]:
    """The recipe's pipeline. For a sweep, all are checked, and the first comes with the sweep's size."""
    if not is_sweep(loaded := load_recipe(source, overrides)):
        return gate.check_loaded(loaded, trust_code), {}
    points = points_of(source, overrides)
    groups = compiled(recipes_to_check(points), lambda loaded: gate.check_loaded(loaded, trust_code))
    return groups[0].pipeline, {"recipes": list(points.recipes), "runs": _checked_size(points, groups)}


def _checked_size(points: Points, groups: list[Group]) -> int:
    if not (search := points.sweep.search):
        _refuse_repeats(groups, points)
        count = sum(len(group.seeds) for group in groups)
    else:
        _refuse_misfits(groups, points, search.scenario)
        count = len(points.recipes) * (search.trials + min(search.finalists, search.trials) * search.finalist_seeds)
    if count > MOST_RUNS:
        raise InputError(Problem(f"has {count:,} runs, and the limit is {MOST_RUNS:,}.", "sweep", points.written.place))
    return count


def _refuse_misfits(groups: list[Group], points: Points, scenario: str) -> None:
    for group in groups:
        if not group.pipeline.unverified and scenario not in group.pipeline.stages[-1].conditions:
            raise InputError(points.written.problem(["search", "scenario"], f"there is no scenario called {scenario}."))
        if group.pipeline.header.seeds:
            message = "would have no effect: a trial has one seed. Set `sweep.search.finalist_seeds`."
            raise InputError(group.loaded.document.problem(["seeds"], message))


def sweep(points: Points, options: Options) -> Result | Results | Swept:
    groups = checked(recipes_to_check(points), options)
    _checked_size(points, groups)
    if not (search := points.sweep.search):
        return run_groups(points.name, groups, options)
    if options.index is not None:
        raise InputError("--index cannot run a search, whose trials depend on one another. Use --ray, or a grid.")
    from rlcli.experiments.search import Searching

    with experiment(points.name, groups, options, points.command) as running:
        space = points.written["search"]["space"]
        finalists, winners = dict[str, Results](), []
        for place, loaded in points.recipes.items():
            own, winner = Searching(running, place, loaded, search, space).run()
            finalists |= own
            winners.append(winner)
        return Swept(running.path, finalists, winners)


def _refuse_repeats(groups: list[Group], points: Points) -> None:
    """A key that changes nothing would look like a finding."""
    seen: dict[str, str] = {}
    for group in (group for group in groups if not group.pipeline.unverified):
        identity = repr(group.pipeline.recipe() | {"name": None, "description": None})
        if (first := seen.setdefault(identity, group.place)) != group.place:
            message = f"{first} and {group.place} are the same recipe, once its defaults are filled in."
            raise InputError(Problem(message, "sweep", points.written.place))
