"""Times whole training processes beside RL Zoo's and SBX's."""

import subprocess
import sys
import tempfile
import venv
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from benchmarks.cases import Case
from benchmarks.processes import Command, in_alternation, seconds_cell, typical
from benchmarks.tables import show
from rlcli.recipe.yaml_text import dump_yaml

HERE = Path(__file__).parent
_PEERS = ["rl-zoo3==2.9.2", "sbx-rl==0.28.0", "gymnasium[mujoco]"]


def peers_python() -> Path:
    """RL Zoo and SBX, in an environment of their own, on the same versions of everything that we share."""
    folder = HERE.parent / ".venv-zoo"
    if not any(folder.glob("lib/*/site-packages/sbx")):
        venv.create(folder, with_pip=True)
        constraints = HERE.parent / "constraints.txt"
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", "-c", constraints, *_PEERS], check=True)
    return folder / "bin" / "python"


def commands(case: Case, folder: Path) -> list[Command]:
    """Ours, RL Zoo's, and SBX's if it has the algorithm."""
    recipe, entry, python = folder / "recipe.yaml", folder / "zoo.yml", peers_python()
    recipe.write_text(dump_yaml(case.recipe()))
    entry.write_text(dump_yaml(case.zoo_entry()))
    job: Command = ["--algo", case.zoo_algorithm, "--env", case.environment, "--conf-file", entry, "--seed", "0"]
    peers: list[Command] = [["-m", "rl_zoo3.train"], [HERE / "sbx_in_zoo.py"]]
    ours: Command = [sys.executable, HERE / "timed_rlcli.py", folder / "inside", "train", recipe]
    return [ours, *([python, *peer, *job, "--device", "cpu"] for peer in peers[: 1 + case.in_sbx])]


def training(cases: Sequence[Case], repeats: int) -> None:
    columns = ("rlcli, s", "RL Zoo, s", "SBX, s", "against RL Zoo", "against SBX", "steps/s", "in the environment")
    show("job", *columns, "peak MB, rlcli / RL Zoo", heading=True)
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            ours, *peers = in_alternation(commands(case, Path(folder)), repeats)
            inside = median(map(float, Path(folder, "inside").read_text().split()))
        blank, seconds = [""] * (2 - len(peers)), typical(ours)
        show(
            case.title,
            *map(seconds_cell, (ours, *peers)),
            *blank,
            *(f"{typical(peer) / seconds:.1f}x" for peer in peers),
            *blank,
            f"{case.steps / seconds:,.0f}",
            f"{inside / seconds:.0%}",
            " / ".join(f"{max(cost.peak_megabytes for cost in costs):.0f}" for costs in (ours, peers[0])),
        )
