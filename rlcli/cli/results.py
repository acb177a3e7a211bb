"""Shows what training or an evaluation found."""

import shlex
from statistics import fmean, stdev
from typing import Any

import typer

from rlcli.cli.failures import FAILED
from rlcli.cli.output import say, show_json, show_rows
from rlcli.cli.variations import show_map
from rlcli.experiments.points import shown
from rlcli.experiments.results import Results, Swept
from rlcli.recipe.evaluation import Expect
from rlcli.runs.scores import Result, Score, mean_success, mean_training_return

_MOST_SEEDS_SHOWN = 8


def describe_claim(expect: Expect) -> str:
    parts = [f"return ≥ {expect.mean_return:,g}"] if expect.mean_return is not None else []
    parts += [f"training return ≥ {expect.training_return:,g}"] if expect.training_return is not None else []
    parts += [f"{name} ≤ {most:g}" for name, most in (expect.at_most or {}).items()]
    return " and ".join(parts + ([f"success ≥ {expect.success_rate:.0%}"] if expect.success_rate is not None else []))


def _correlation(value: float | None) -> str:
    return "none: a reward is constant" if value is None else f"{value:.2f}"


def _training_return(scores: list[Score]) -> str:
    """Where the claim is about it."""
    claimed = scores[0].expect and scores[0].expect.training_return is not None
    return f"{value:,.1f}" if claimed and (value := mean_training_return(scores)) is not None else ""


def show_result(result: Result | Results | Swept) -> None:
    if isinstance(result, Result):
        _show_one(result)
    else:
        _show_several(result)
    for shortfall in result.shortfalls:
        say(f"Claim not met: {shortfall}.", "red")


def exit_if_short(result: Result | Results | Swept) -> None:
    if result.shortfalls or getattr(result, "failures", None):
        raise typer.Exit(FAILED)


def conclude(result: Result | Results | Swept, as_json: bool) -> None:
    """After training."""
    if as_json:
        show_json(result.as_json())
    else:
        show_result(result)
        say("\nNext:", "bold")
        show_rows(_next_steps(result), indent="  ")
    exit_if_short(result)


def _next_steps(result: Result | Results | Swept) -> list[tuple[str, str]]:
    latest = result.run.with_name("latest") if result.run.name else result.run
    run = shlex.quote(str(latest if latest.resolve() == result.run.resolve() else result.run))
    if isinstance(result, Result):
        return [
            (f"rlcli eval {run} --video policy.mp4", "# film it"),
            (f"rlcli export {run} --out policy.onnx", "# use it elsewhere"),
            *[(f"rlcli train --resume {run} --set steps={result.steps}", "# train as long again")]
            * (result.trials is None),
            (f"tensorboard --logdir {run}/tensorboard", "# see the curves"),
        ]
    winners = getattr(result, "winners", [])
    return [
        *[(f"rlcli train --resume {run}", "# try the failed runs again")] * bool(result.failures and not winners),
        *((f"rlcli train {shlex.quote(str(winner.recipe))}", "# train the winner") for winner in winners),
        *[(f"rlcli report {run} --out report.html", "# compare them")] * bool(result.runs),
        *[(f"rlcli pack {run} --out experiment.zip", "# share them")] * bool(result.runs),
    ]


def _show_several(results: Results | Swept) -> None:
    groups = results.groups if isinstance(results, Swept) else {"": results}
    rows = []
    for label, group in groups.items():
        for name, first in group.runs[0].scenarios.items() if group.runs else ():
            scores = [run.scenarios[name] for run in group.runs]
            returns, success = [score.return_mean for score in scores], mean_success(scores)
            each = " / ".join(f"{value:,.1f}" for value in returns[:_MOST_SEEDS_SHOWN])
            rows.append(
                {
                    "recipe": label,
                    "scenario": name if list(group.runs[0].scenarios) != ["default"] else "",
                    "runs": len(returns),
                    "mean return": f"{fmean(returns):,.1f}" + (f" ± {stdev(returns):,.1f}" if len(returns) > 1 else ""),
                    "success": "" if success is None else f"{success:.0%}",
                    "training return": _training_return(scores),
                    "claim": describe_claim(first.expect) if first.expect else "",
                    "each seed": each + " / ..." * (len(returns) > _MOST_SEEDS_SHOWN),
                }
            )
    say(results.run, "bold")
    if rows:
        _show_used_columns(rows)
    for failure in results.failures:
        say(f"{failure.run} did not finish. {failure.error or ''}", "red")
    for winner in getattr(results, "winners", ()):
        settings = ", ".join(f"{key}={shown(value)}" for key, value in winner.settings.items())
        scored = f"{winner.return_mean:,.1f} on fresh seeds, and {winner.trial_return:,.1f} in its trial"
        say(f"\nThe winner, {winner.recipe}, has {settings}.\nIts return is {scored}.", "green")


def _show_used_columns(rows: list[dict[str, Any]]) -> None:
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    show_rows([[row[column] for column in columns] for row in rows], columns, indent="  ")


def _show_one(result: Result) -> None:
    rows = [
        {
            "scenario": name if list(result.scenarios) != ["default"] else "",
            "episodes": len(score.returns),
            "return": f"{score.return_mean:,.1f} ± {score.return_std:,.1f}",
            "length": f"{score.summary()['length_mean']:,.0f}",
            "success": "" if score.success_rate is None else f"{score.success_rate:.0%}",
            "learned return": f"{score.summary()['learned_return_mean']:,.1f}" if score.learned else "",
            "correlation": _correlation(score.learned.correlation) if score.learned else "",
            "training return": _training_return([score]),
            "claim": f"{describe_claim(score.expect)}: {'NOT MET' if score.shortfalls() else 'met'}"
            if score.expect
            else "",
        }
        for name, score in result.scenarios.items()
    ]
    trials = f", after {result.trials:,} trial{'s' * (result.trials != 1)}" if result.trials else ""
    say(f"{result.run} at step {result.steps:,}{trials}", "bold")
    _show_used_columns(rows)
    if terms := list(dict.fromkeys(name for score in result.scenarios.values() for name in score.terms)):
        means = [
            [f"{s.terms[term]:.3g}" if term in s.terms else "" for s in result.scenarios.values()] for term in terms
        ]
        heading = ["term, for a step", *(result.scenarios if len(rows) > 1 else ["mean"])]
        say()
        show_rows([[term, *row] for term, row in zip(terms, means, strict=True)], heading, indent="  ")
    if result.map:
        show_map(result.map)
    for name, score in result.scenarios.items():
        where = f" in {name}" if len(rows) > 1 else ""
        if score.capped:
            cut = f"{score.capped} of the episodes{where} had not ended after {max(score.lengths):,} steps"
            say(f"{cut}, and were cut. The cap is evaluation.max_episode_steps.", "yellow")
        if score.unstable:
            say(f"MuJoCo went unstable in {score.unstable} of the episodes{where}, which were cut there.", "yellow")
    if not result.exact:
        say("This run is not bit-reproducible: it has asynchronous workers, or was resumed inexactly.", "yellow")
