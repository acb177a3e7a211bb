"""`rlcli verify`."""

from pathlib import Path
from typing import Annotated

import typer

from rlcli.cli import options
from rlcli.cli.failures import FAILED


def verify(
    recipes: Annotated[
        list[str] | None,
        typer.Argument(help="Default: every bundled recipe that has a claim.", autocompletion=options.complete_recipe),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="Seeds for each recipe, counted from its own.")] = 3,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Holds the runs. Those already there are resumed.")
    ] = None,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Train recipes on several seeds, and check the mean against each one's `expect`."""
    from rlcli.cli.display import showing_progress
    from rlcli.cli.output import say, show_json, show_rows
    from rlcli.cli.results import describe_claim
    from rlcli.experiments import claims

    with showing_progress() as observer:
        verdicts = list(claims.verify(recipes or (), seeds, out, trust_code, observer))
    if as_json:
        show_json({"recipes": [verdict.as_json() for verdict in verdicts]})
    else:
        rows = []
        for verdict in verdicts:
            for name, score in verdict.results[0].scenarios.items():
                if score.expect:
                    success = verdict.mean_success(name)
                    mean = f"{verdict.mean_return(name):,.1f}" + ("" if success is None else f", success {success:.1%}")
                    each = " / ".join(f"{result.scenarios[name].return_mean:,.1f}" for result in verdict.results)
                    rows.append(
                        (verdict.recipe + f" in {name}" * (name != "default"), describe_claim(score.expect), mean, each)
                    )
        show_rows(rows, ("recipe", "claim", "mean return", "each seed"))
        failures = [f"{verdict.recipe}, {text}." for verdict in verdicts for text in verdict.shortfalls]
        say("\n".join(failures) or "Every claim is met.", "red" if failures else "green")
    if any(verdict.shortfalls for verdict in verdicts):
        raise typer.Exit(FAILED)
