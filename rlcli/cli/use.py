"""`rlcli eval`, `record` and `export`: the commands that use a trained policy."""

from pathlib import Path
from typing import Annotated

import typer

from rlcli.cli import options


def evaluate(
    run: options.Run,
    episodes: options.Episodes = None,
    seed: options.Seed = None,
    overrides: options.TrialOverrides = None,
    scenario: options.Scenario = None,
    checkpoint: options.Checkpoint = "last",
    stage: options.Stage = None,
    video: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Film the first two episodes, or all --episodes: .mp4 or .gif.")
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Show the episodes in a window.")] = False,
    points: Annotated[bool, typer.Option("--points", help="Mark the policy's feature points in the film.")] = False,
    demonstration: Annotated[
        Path | None, typer.Option(metavar="FILE", help="One episode, which shows a one_shot policy what to do.")
    ] = None,
    draws: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each episode's drawn values and return: .csv.")
    ] = None,
    axes: Annotated[
        list[str] | None,
        typer.Option(
            "--map", metavar="AXIS", help="Map the return over a parameter, as body_mass=0.5:2:7. Once or twice."
        ),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw that map, or else a table or plan: .png, .svg or .pdf.")
    ] = None,
    force: options.Force = False,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Score a run's policy, and film it or watch it."""
    from rlcli import api
    from rlcli.cli.display import showing_progress
    from rlcli.cli.output import say, show_json
    from rlcli.cli.results import exit_if_short, show_result

    with showing_progress() as observer:
        result = api.evaluate(
            run,
            episodes=episodes,
            seed=seed,
            overrides=overrides or (),
            scenario=scenario,
            checkpoint=checkpoint,
            stage=stage,
            video=video,
            watch=watch,
            points=points,
            demonstration=demonstration,
            draws=draws,
            map=axes or (),
            plot=plot,
            force=force,
            trust_code=trust_code,
            observer=observer,
        )
    written = {kind: str(path) for kind, path in (("video", video), ("draws", draws), ("plot", plot)) if path}
    if as_json:
        show_json(result.as_json() | written)
    else:
        show_result(result)
        if written:
            say(f"Wrote {' and '.join(written.values())}")
    exit_if_short(result)


def record(
    run: options.Run,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .npz file to write.", show_default=False)],
    episodes: options.Episodes = None,
    seed: options.Seed = None,
    overrides: options.TrialOverrides = None,
    scenario: options.Scenario = None,
    checkpoint: options.Checkpoint = "last",
    stage: options.Stage = None,
    force: options.Force = False,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Write a policy's episodes as demonstrations."""
    from rlcli import api
    from rlcli.cli.display import showing_progress
    from rlcli.cli.output import say, show_json
    from rlcli.cli.results import show_result

    with showing_progress() as observer:
        result = api.record(
            run,
            out,
            episodes=episodes,
            seed=seed,
            overrides=overrides or (),
            scenario=scenario,
            checkpoint=checkpoint,
            stage=stage,
            force=force,
            trust_code=trust_code,
            observer=observer,
        )
    rows = sum(result.score.lengths)
    if as_json:
        show_json(result.as_json() | {"file": str(out), "rows": rows})
    else:
        show_result(result)
        say(f"Wrote {rows:,} steps to {out}")


def export(
    run: options.Run,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="An .onnx, .pt2 or (for SB3) .zip file.", show_default=False)
    ],
    checkpoint: options.Checkpoint = "last",
    stage: options.Stage = None,
    reward: Annotated[bool, typer.Option("--reward", help="Write the learned reward, and not the policy.")] = False,
    without_wrappers: Annotated[
        bool, typer.Option("--without-wrappers", help="Export although your program must apply the wrappers itself.")
    ] = False,
    force: options.Force = False,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Write a policy, or a learned reward, as a file that runs without rlcli."""
    from rlcli import api
    from rlcli.cli.display import showing_progress
    from rlcli.cli.output import say, show_json, show_rows

    with showing_progress() as observer:
        facts = api.export(
            run,
            out,
            checkpoint=checkpoint,
            stage=stage,
            reward=reward,
            without_wrappers=without_wrappers,
            force=force,
            trust_code=trust_code,
            observer=observer,
        )
    if as_json:
        show_json(facts)
        return
    say(f"Wrote {' and '.join(facts['files'])}", "bold")
    rows = [(key, ", ".join(facts[key])) for key in ("inputs", "outputs", "wrappers") if facts.get(key)]
    rows += [("opens with", f"{facts['opens_with']}.load")] if "opens_with" in facts else []
    outputs, source = ("rewards", "network") if reward else ("actions", "policy")
    rows += [("checked", f"its {outputs} are within {facts['largest_difference']:.1g} of the {source}'s")]
    show_rows(rows, indent="  ")
