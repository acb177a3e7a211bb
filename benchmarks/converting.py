"""`import-zoo` on every entry of RL Zoo's own files, and our models beside its own: `python -m benchmarks.converting`.

Install the packages of the tasks to count first: pybullet-envs-gymnasium, minigrid, highway-env and panda-gym.
"""

import json
import subprocess
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import typer

import rlcli
from benchmarks.in_zoo import described
from benchmarks.tables import show
from benchmarks.training import HERE, peers_python
from rlcli.engine.choice import Engine
from rlcli.recipe.yaml_text import read_yaml
from rlcli.runs.gate import check_recipe
from rlcli.runs.trainee import Trainee

_STANDING_FOR = {"atari": "PongNoFrameskip-v4", "default": "InvertedPendulum-v5"}
_FOR_DISCRETE = _STANDING_FOR | {"default": "FrozenLake-v1"}
# Tasks that the peers' environment has too.
_COMPARED = ("CartPole-v1", "Pendulum-v1", "MountainCarContinuous-v0", "Hopper-v4", "PendulumNoVel-v1")


def _files() -> list[Path]:
    return sorted(peers_python().parents[1].glob("lib/*/site-packages/rl_zoo3/hyperparams/*.yml"))


def every_entry(scratch: Path) -> None:
    converted, refused, absent = 0, [], defaultdict(list)
    for file in _files():
        for key in read_yaml(file, file.name, [], last_wins=True):
            try:
                task = (_FOR_DISCRETE if "dqn" in file.stem else _STANDING_FOR).get(key, key)
                rlcli.import_zoo(file, task, scratch / "recipe.yaml", force=True)
                check_recipe(scratch / "recipe.yaml", trust_code=True)
                converted += 1
            except rlcli.InputError as error:
                if error.problems[0].place == "--env":
                    absent[key].append(file.stem)
                else:
                    refused.append((f"{file.stem}, {key}", str(error).replace(str(file.parent), "").replace("\n", " ")))
    print(f"{converted} of {converted + len(refused)} convert and pass `check`.")
    print(f"{sum(map(len, absent.values()))} more are for tasks that are not installed: {', '.join(absent)}")
    show("refused", "cause", heading=True)
    for row in refused:
        show(*row)


def models(scratch: Path) -> None:
    show("entry", "settings compared", "that differ", heading=True)
    for file in _files():
        for key in [key for key in _COMPARED if key in read_yaml(file, file.name, [], last_wins=True)]:
            peer = subprocess.run(
                [peers_python(), HERE / "in_zoo.py", file.stem, key], cwd=scratch, capture_output=True
            )
            theirs = json.loads(peer.stdout.splitlines()[-1])
            rlcli.import_zoo(file, key, scratch / "recipe.yaml", force=True)
            with ExitStack() as cleanup:
                trainee = Trainee(check_recipe(scratch / "recipe.yaml"), 0, Engine(False), cleanup)
                ours = described(trainee.learner.model, trainee.plan.settings.steps)  # type: ignore[attr-defined]
            differing = [
                f"{name}: {ours.get(name)}, not {value}" for name, value in theirs.items() if ours.get(name) != value
            ]
            show(f"{file.stem}, {key}", len(theirs), "; ".join(differing) or "none")


def main(only: str = "") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for part in (every_entry, models):
            if only in part.__name__:
                part(Path(scratch))


if __name__ == "__main__":
    typer.run(main)
