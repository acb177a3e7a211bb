"""Shows what training or an evaluation found."""

from typing import TYPE_CHECKING

from rlcli.cli.output import say, show_rows
from rlcli.cli.variations import show_map

if TYPE_CHECKING:
    from rlcli.recipe.evaluation import Expect
    from rlcli.runs.scores import Result


def describe_claim(expect: "Expect") -> str:
    parts = [f"return ≥ {expect.mean_return:,g}"] if expect.mean_return is not None else []
    parts += [f"{name} ≤ {most:g}" for name, most in (expect.at_most or {}).items()]
    return " and ".join(parts + ([f"success ≥ {expect.success_rate:.0%}"] if expect.success_rate is not None else []))


def _correlation(value: float | None) -> str:
    return "none: a reward is constant" if value is None else f"{value:.2f}"


def show_result(result: "Result") -> None:
    rows = [
        {
            "scenario": name if list(result.scenarios) != ["default"] else "",
            "episodes": len(score.returns),
            "return": f"{score.return_mean:,.1f} ± {score.return_std:,.1f}",
            "length": f"{score.summary()['length_mean']:,.0f}",
            "success": "" if score.success_rate is None else f"{score.success_rate:.0%}",
            "learned return": f"{score.summary()['learned_return_mean']:,.1f}" if score.learned else "",
            "correlation": _correlation(score.learned.correlation) if score.learned else "",
            "claim": f"{describe_claim(score.expect)}: {'NOT MET' if score.shortfalls() else 'met'}"
            if score.expect
            else "",
        }
        for name, score in result.scenarios.items()
    ]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    say(f"{result.run} at step {result.steps:,}", "bold")
    show_rows([[row[column] for column in columns] for row in rows], columns, indent="  ")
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
        say("This run was resumed inexactly, so training it again may give other numbers.", "yellow")
    for shortfall in result.shortfalls:
        say(f"Claim not met: {shortfall}.", "red")
