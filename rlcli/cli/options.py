"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer


def complete_recipe(incomplete: str) -> list[str]:
    from rlcli.recipe.loading import bundled_recipes

    folder = Path(incomplete.rpartition("/")[0] or ("/" if "/" in incomplete else "."))
    nearby = [
        f"{path}/" if path.is_dir() else str(path) for path in folder.glob("*") if path.is_dir() or path.match("*.y*ml")
    ]
    return [name for name in (*bundled_recipes(), *nearby) if name.startswith(incomplete)]


def with_seeds(overrides: list[str] | None, seeds: str | None) -> list[str]:
    listed = f"[{seeds.strip('[]')}]" if seeds and "," in seeds else seeds
    return [*(overrides or ()), *[f"seeds={listed}"] * (seeds is not None)]


Run = Annotated[
    Path, typer.Argument(help="A run's folder, such as runs/latest, a bundle or an SB3 zip.", show_default=False)
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the recipe, such as algorithm.gamma=0.98."),
]
TrialOverrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change the conditions, such as environment.kwargs.g=12 or randomization=[]."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Force = Annotated[bool, typer.Option("--force", help="Replace what is already there.")]
TrustCode = Annotated[bool, typer.Option("--trust-code", help="Run someone else's `imports`, or open a pickle.")]
Recipe = Annotated[
    str, typer.Argument(help="A YAML file, or a bundled name.", autocompletion=complete_recipe, show_default=False)
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to train in. Default: a new one in runs/.")]
Continue = Annotated[bool, typer.Option("--continue", help="Start, or resume if --out holds this recipe's runs.")]
Seeds = Annotated[
    str | None, typer.Option(metavar="N|A,B", help="Train seeds 0 to N - 1, or those listed, side by side.")
]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Runs at a time. Default: as many as fit.")]
Ray = Annotated[
    str | None, typer.Option(metavar="local|ADDRESS", help="Train on Ray: a new cluster, or one that is up.")
]
Index = Annotated[int | None, typer.Option(metavar="N", help="Start or resume only run N, as one job of an array.")]
Track = Annotated[list[str] | None, typer.Option(metavar="wandb|mlflow", help="Send the logs there too.")]
Checkpoint = Annotated[str, typer.Option(metavar="last|best", help="Which of the run's policies to use.")]
Stage = Annotated[str | None, typer.Option(metavar="NAME", help="Use an earlier stage's policy.")]
Episodes = Annotated[int | None, typer.Option(metavar="N", help="Episodes to play. Default: the recipe's.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Play other episodes than those of the run's seed.")]
Scenario = Annotated[str | None, typer.Option(metavar="NAME", help="Play in this scenario only.")]
