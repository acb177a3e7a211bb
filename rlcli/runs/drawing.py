"""Has a saved policy draw itself, as a table does its values and its actions."""

from contextlib import closing
from pathlib import Path

from matplotlib.figure import Figure

from rlcli import files
from rlcli.algorithms.learner import Actor
from rlcli.environments.building import build_task
from rlcli.errors import InputError
from rlcli.policies.graph import PolicyGraph
from rlcli.policies.snapshot import Snapshot
from rlcli.runs.saved import SavedPolicy, Trial


def draw_policy(saved: SavedPolicy, trial: Trial, path: Path) -> None:
    snapshot = Snapshot.read(saved.file)
    actor = PolicyGraph(snapshot, trial.imports).actor
    if type(actor).draw is Actor.draw:
        cause = f"A policy of {saved.card.trainer} has no picture of itself"
        raise InputError(f"{cause}, so --plot needs a robustness map. Give its axes with --map.")
    figure = Figure(figsize=(11, 5.5), dpi=120, layout="constrained")
    member = f", the closest of {len(snapshot.mixture)} mixed policies" * bool(snapshot.mixture)
    figure.suptitle(f"{saved.card.trainer} on {saved.card.environment}{member}", parse_math=False)
    with closing(build_task(next(iter(trial.conditions.values())).environment, trial.imports)) as task:
        actor.draw(figure, task.env.unwrapped)
    with files.replacing(path) as temporary:
        figure.savefig(temporary)
