"""`rlcli train`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from rlcli.cli import options
from rlcli.cli.failures import FAILED
from rlcli.errors import InputError


def train(
    recipe: Annotated[
        str | None,
        typer.Argument(
            help="A YAML file, or a bundled name: see `rlcli list`.", autocompletion=options.complete_recipe
        ),
    ] = None,
    overrides: options.Overrides = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run's folder. Default: a new one in runs/.")
    ] = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Go on with a stopped run; with --set steps=N, a finished one.")
    ] = None,
    or_resume: Annotated[
        bool, typer.Option("--continue", help="Start, or resume if --out holds this recipe's run.")
    ] = False,
    force: options.Force = False,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Train a recipe, and evaluate its policy."""
    from rlcli import api
    from rlcli.cli.display import showing_progress
    from rlcli.cli.output import say, show_json, show_rows
    from rlcli.cli.results import show_result

    with showing_progress() as observer:
        if resume and not (recipe or out or or_resume or force):
            result = api.resume(resume, overrides=overrides or (), trust_code=trust_code, observer=observer)
        elif resume:
            raise InputError(
                "--resume takes all it needs from the run. Leave out RECIPE, --out, --continue and --force."
            )
        elif recipe:
            flags = {"or_resume": or_resume, "force": force, "trust_code": trust_code}
            result = api.train(recipe, overrides=overrides or (), out=out, observer=observer, **flags)
        else:
            raise InputError(
                "Name a recipe, as in `rlcli train cartpole-ppo`, or a run with --resume. See `rlcli list`."
            )
    if as_json:
        show_json(result.as_json())
    else:
        show_result(result)
        latest = result.run.with_name("latest") if result.run.name else result.run
        run = shlex.quote(str(latest if latest.resolve() == result.run.resolve() else result.run))
        say("\nNext:", "bold")
        suggestions = [
            (f"rlcli eval {run} --video policy.mp4", "# film it"),
            (f"rlcli export {run} --out policy.onnx", "# use it elsewhere"),
            (f"rlcli train --resume {run} --set steps={result.steps}", "# train as long again"),
            (f"tensorboard --logdir {run}/tensorboard", "# see the curves"),
        ]
        show_rows(suggestions, indent="  ")
    if result.shortfalls:
        raise typer.Exit(FAILED)
