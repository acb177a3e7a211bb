"""`train`, `resume` and `sweep`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from rlcli.api.arguments import PathLike, Training, options_of
from rlcli.errors import InputError
from rlcli.experiments import sweeping
from rlcli.experiments.experiment import checked, resume_all, run_groups
from rlcli.experiments.folders import is_experiment
from rlcli.experiments.points import points_of
from rlcli.recipe.loading import Overrides, RecipeSource, as_texts, load_recipe
from rlcli.runs import launching
from rlcli.runs.observer import Observer
from rlcli.runs.opening import zip_in


def _with_seeds(overrides: Overrides, seeds: int | Sequence[int] | None) -> Overrides:
    if seeds is None:
        return overrides
    return [*as_texts(overrides), *as_texts({"seeds": list(seeds) if isinstance(seeds, Sequence) else seeds})]


def train(
    recipe: RecipeSource,
    *,
    overrides: Overrides = (),
    seeds: int | Sequence[int] | None = None,
    **how: Unpack[Training],
) -> Any:
    """Trains a recipe: a path, a bundled name or a dict. `overrides` is such as `{"algorithm.gamma": 0.98}`.

    Returns a `Result`, or for several seeds `Results`.
    """
    options = options_of(**how)
    loaded = load_recipe(recipe, _with_seeds(overrides, seeds))
    if loaded.document.get("seeds") is not None:
        (group,) = checked({"": loaded}, options)
        return run_groups(group.pipeline.header.name, [group], options)
    if options.ray or options.jobs or options.index is not None:
        raise InputError("--jobs, --ray and --index are for several runs. Add --seeds N.")
    return options.start(loaded)


def resume(
    run: PathLike,
    *,
    overrides: Overrides = (),
    jobs: int | None = None,
    ray: str | None = None,
    track: Sequence[str] = (),
    trust_code: bool = False,
    observer: Observer | None = None,
) -> Any:
    """Trains a stopped run, or a folder of them, to the end. `overrides={"steps": n}` adds a stage to a run."""
    options = options_of(observer, jobs=jobs, ray=ray, track=track, trust_code=trust_code)
    if zip_in(Path(run)):
        raise InputError(f"{run} holds no checkpoint to resume. Start a recipe from its policy, with `init`.")
    if not is_experiment(Path(run)):
        if ray or jobs:
            raise InputError(f"--jobs and --ray are for several runs, and {run} is not a folder of them.")
        return launching.resume(
            Path(run), overrides, trust_code=trust_code, observer=options.observer, track=options.track
        )
    if overrides:
        raise InputError(f"{run} holds several runs, which resume as they were. To use --set, name one of them.")
    return resume_all(Path(run), options)


def sweep(
    recipe: RecipeSource,
    *,
    overrides: Overrides = (),
    seeds: int | Sequence[int] | None = None,
    **how: Unpack[Training],
) -> Any:
    """Runs a recipe's `sweep` section. Returns `Swept`, or with `index` that one run's `Result`."""
    options = options_of(**how)
    return sweeping.sweep(points_of(recipe, _with_seeds(overrides, seeds)), options)
