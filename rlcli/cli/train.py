"""`rlcli train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rlcli.cli import options
from rlcli.errors import InputError


def train(
    recipe: Annotated[
        str | None,
        typer.Argument(
            help="A YAML file, or a bundled name: see `rlcli list`.", autocompletion=options.complete_recipe
        ),
    ] = None,
    overrides: options.Overrides = None,
    seeds: options.Seeds = None,
    out: options.Out = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Go on with a stopped run; with --set steps=N, a finished one.")
    ] = None,
    or_resume: options.Continue = False,
    jobs: options.Jobs = None,
    ray: options.Ray = None,
    index: options.Index = None,
    track: options.Track = None,
    force: options.Force = False,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Train a recipe, and evaluate its policy."""
    from rlcli import api
    from rlcli.cli.display import showing_progress
    from rlcli.cli.results import conclude

    with showing_progress() as observer:
        shared: dict[str, Any] = {
            "overrides": options.with_seeds(overrides, seeds),
            "jobs": jobs,
            "ray": ray,
            "track": track or (),
        }
        shared |= {"trust_code": trust_code, "observer": observer}
        if resume and not (recipe or out or or_resume or force) and seeds is None and index is None:
            result = api.resume(resume, **shared)
        elif resume:
            unwanted = "RECIPE, --seeds, --out, --continue, --index and --force"
            raise InputError(f"--resume takes all it needs from the run. Leave out {unwanted}.")
        elif recipe:
            result = api.train(recipe, out=out, or_resume=or_resume, force=force, index=index, **shared)
        else:
            raise InputError(
                "Name a recipe, as in `rlcli train cartpole-ppo`, or a run with --resume. See `rlcli list`."
            )
    conclude(result, as_json)
