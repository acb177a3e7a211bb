"""`rlcli verify`."""

from pathlib import Path
from typing import Annotated

import typer

from rlcli.cli import options


def verify(
    recipes: Annotated[
        list[str] | None,
        typer.Argument(help="Default: every bundled recipe that has a claim.", autocompletion=options.complete_recipe),
    ] = None,
    seeds: Annotated[
        int, typer.Option(min=1, max=1000, help="Seeds for each recipe without `seeds`, from its own.")
    ] = 3,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Holds the runs. Those already there are resumed.")
    ] = None,
    jobs: options.Jobs = None,
    ray: options.Ray = None,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Train recipes on several seeds, and check the mean against each one's `expect`."""
    from rlcli.cli.display import showing_progress
    from rlcli.cli.output import say, show_json
    from rlcli.cli.results import exit_if_short, show_result
    from rlcli.experiments import claims
    from rlcli.experiments.experiment import Options

    with showing_progress() as observer:
        where = Options(out, trust_code=trust_code, observer=observer, jobs=jobs, ray=ray)
        swept = claims.verify(recipes or (), seeds, where)
    if as_json:
        show_json({"recipes": [{"recipe": name} | group.as_json() for name, group in swept.groups.items()]})
    else:
        show_result(swept)
        if not (swept.shortfalls or swept.failures):
            say("Every claim is met.", "green")
    exit_if_short(swept)
